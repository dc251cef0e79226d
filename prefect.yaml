# For a work pool of your own, in the place of `wearline worker`. Deploy with `prefect deploy --all`, after a Prefect
# worker has made the pool. It finds the workspace in
# WEARLINE_WORKSPACE. See docs/deployment.md.
name: wearline
pull: []  # run the installed package

definitions:
  pool: &pool
    name: wearline
    job_variables:
      env:
        DO_NOT_TRACK: "1"
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
        PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS: "false"

deployments:
  - name: every-5-minutes
    entrypoint: wearline.flows.pipeline:monitor
    work_pool: *pool
    schedules: [{cron: "*/5 * * * *", timezone: UTC}]

  - name: nightly
    entrypoint: wearline.flows.pipeline:run
    work_pool: *pool
    schedules: [{cron: "2 2 * * *", timezone: UTC}]

  - name: on-demand
    entrypoint: wearline.flows.pipeline:ingest
    work_pool: *pool

  - name: on-demand
    entrypoint: wearline.flows.pipeline:retrain
    work_pool: *pool

  - name: on-demand
    entrypoint: wearline.flows.pipeline:score
    work_pool: *pool
