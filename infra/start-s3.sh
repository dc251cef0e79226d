#!/bin/sh
# Start SeaweedFS with an admin and the three users. Takes the data folder, and then options for `weed server`.
set -eu
policies=$(cd "$(dirname "$0")/policies" && pwd)
data=$1
shift
mkdir -p "$data"
umask 077
settings=${HOME:?}/.seaweedfs
mkdir -p "$settings"

escaped() { tr -d '\n' | sed 's/[\\"]/\\&/g'; }
identity() {
    printf '{"name": "%s", "credentials": [{"accessKey": "%s", "secretKey": "%s"}], %s}' \
        "$1" "$1" "$(printf %s "$2" | escaped)" "${3:-"\"policyNames\": [\"$1\"]"}"
}
policy() { printf '{"name": "%s", "content": "%s"}' "$1" "$(escaped <"$policies/$1.json")"; }

# Passwords go into files, since other users can read a command line.
cat >"$settings/s3.json" <<END
{
  "identities": [
    $(identity admin "$S3_ADMIN_PASSWORD" '"actions": ["Admin"]'),
    $(identity uploader "$S3_UPLOADER_PASSWORD"),
    $(identity pipeline "$S3_PIPELINE_PASSWORD"),
    $(identity dashboard "$S3_DASHBOARD_PASSWORD")
  ],
  "policies": [$(policy uploader), $(policy pipeline), $(policy dashboard)]
}
END
cat >"$settings/notification.toml" <<END
[notification.webhook]
enabled = true
endpoint = "$NOTIFICATIONS_URL"
bearer_token = "$(printf %s "$S3_PIPELINE_PASSWORD" | escaped)"
max_retries = 1
event_types = ["create", "update", "rename"]
path_prefixes = ["/buckets/wearline/inbox/", "/buckets/wearline/records/"]
END
# The filer and the S3 server's own control port then take only requests that are signed with this key.
cat >"$settings/security.toml" <<END
[jwt.filer_signing]
key = "$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')"
END

exec weed server -dir "$data" -ip 127.0.0.1 -ip.bind 127.0.0.1 -master.peers none -master.telemetry=false \
    -master.volumeSizeLimitMB 1024 -volume.max 0 -volume.preStopSeconds 0 \
    -s3 -s3.config "$settings/s3.json" -s3.iam=false -s3.port.iceberg 0 "$@"
