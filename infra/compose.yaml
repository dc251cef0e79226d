# wearline on one host. See docs/deployment.md. Passwords come from infra/.env, and none has a default.
name: wearline

x-confined: &confined
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}  # rotates, unlike the default

x-wearline: &wearline
  <<: *confined
  build: {context: .., dockerfile: infra/Dockerfile, target: wearline}
  volumes: ["${WORKSPACE:-./workspace}:/workspace:ro"]

x-patience: &patience
  interval: 15s
  timeout: 10s
  start_period: 2m

x-s3-client: &s3-client
  AWS_ENDPOINT_URL: http://s3:9000
  AWS_DEFAULT_REGION: us-east-1
  AWS_EC2_METADATA_DISABLED: "true"

x-prefect-client: &prefect-client
  PREFECT_API_URL: http://prefect:4200/api
  PREFECT_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?}

services:
  postgres:
    <<: *confined
    image: postgres:18
    user: postgres
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      <<: *patience
      test: [CMD, pg_isready, --dbname, "postgresql://prefect@postgres:5432"]

  s3:
    <<: *confined
    build: {context: .., dockerfile: infra/Dockerfile, target: s3}
    # Only S3 may listen on the network: the master, the volumes and the filer ask nobody for a password.
    command: [sh, /setup/start-s3.sh, /data, -s3.ip.bind, 0.0.0.0, -s3.port, "9000",
              -master.port, "9333", -volume.port, "9340", -filer.port, "8888"]
    environment:
      S3_ADMIN_PASSWORD: ${S3_ADMIN_PASSWORD:?}
      S3_UPLOADER_PASSWORD: ${S3_UPLOADER_PASSWORD:?}
      S3_PIPELINE_PASSWORD: ${S3_PIPELINE_PASSWORD:?}
      S3_DASHBOARD_PASSWORD: ${S3_DASHBOARD_PASSWORD:?}
      NOTIFICATIONS_URL: http://worker:8080/notifications
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["seaweedfs:/data"]
    healthcheck:
      <<: *patience
      test: [CMD, curl, --fail, --silent, "http://localhost:9000/healthz"]

  bucket:
    <<: *wearline
    command: [python, /setup/keep_bucket.py]
    environment:
      <<: *s3-client
      AWS_ACCESS_KEY_ID: admin
      AWS_SECRET_ACCESS_KEY: ${S3_ADMIN_PASSWORD:?}
    volumes: []
    depends_on:
      s3: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, python, /setup/keep_bucket.py, --check]

  prefect:
    <<: *wearline
    command: [prefect, server, start, --host, 0.0.0.0, --port, "4200", --analytics-off]
    environment:
      PREFECT_SERVER_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?}
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED: events,flow_runs
      PREFECT_SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD: P7D
      PREFECT_SERVER_EVENTS_RETENTION_PERIOD: P1D
      PREFECT_SERVER_DATABASE_DRIVER: postgresql+asyncpg
      PREFECT_SERVER_DATABASE_HOST: postgres
      PREFECT_SERVER_DATABASE_PORT: "5432"
      PREFECT_SERVER_DATABASE_NAME: prefect
      PREFECT_SERVER_DATABASE_USER: prefect
      PREFECT_SERVER_DATABASE_PASSWORD: ${POSTGRES_PASSWORD:?}
    ports: ["127.0.0.1:4200:4200"]
    volumes: []
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, curl, --fail, --silent, "http://localhost:4200/api/ready"]

  worker:
    <<: *wearline
    command: [wearline, worker, --host, 0.0.0.0, --port, "8080"]
    environment:
      <<: [*s3-client, *prefect-client]
      AWS_ACCESS_KEY_ID: pipeline
      AWS_SECRET_ACCESS_KEY: ${S3_PIPELINE_PASSWORD:?}
      WEARLINE_WEBHOOK_URL: ${WEARLINE_WEBHOOK_URL:-}
      WEARLINE_HEARTBEAT_URL: ${WEARLINE_HEARTBEAT_URL:-}
      PREFECT_UI_URL: http://localhost:4200
      WEARLINE_PASSWORD: ${S3_PIPELINE_PASSWORD:?}  # with which the S3 server posts its notifications
    depends_on:
      bucket: {condition: service_healthy}
      prefect: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, curl, --fail, --silent, "http://localhost:8080/healthz"]

  dashboard:
    <<: *wearline
    command: [wearline, dashboard, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: [*s3-client, *prefect-client]
      AWS_ACCESS_KEY_ID: dashboard
      AWS_SECRET_ACCESS_KEY: ${S3_DASHBOARD_PASSWORD:?}
      WEARLINE_PASSWORD: ${WEARLINE_PASSWORD:?}
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      bucket: {condition: service_healthy}
    healthcheck:
      <<: *patience
      test: [CMD, curl, --fail, --silent, "http://localhost:8000/healthz"]

volumes:
  postgres:
  seaweedfs:
