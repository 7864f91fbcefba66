# MLflow with PostgreSQL, and S3-compatible storage for it and for `viscoref submit`.
# It takes its secrets from the environment, and listens on loopback unless BIND_ADDRESS names another.
# If people reach this machine by a name, or by another address than that, put it into MLFLOW_HOST.
name: viscoref

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?choose a key for the storage}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?choose a secret for the storage}

x-python: &python
  build:
    dockerfile_inline: |
      FROM python:3.11-slim
      RUN pip install --no-cache-dir mlflow==3.18.2 psycopg2-binary boto3
      USER 1000
      ENV HOME=/tmp
      WORKDIR /tmp
  environment:
    <<: *s3-keys
    AWS_ENDPOINT_URL: http://storage:8333
    AWS_DEFAULT_REGION: us-east-1
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    MLFLOW_DISABLE_TELEMETRY: "true"
    MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]
      interval: 3s
      retries: 20

  storage:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Only its S3 port asks for a key, so the others stay on the container's loopback.
    command: [server, -s3, -dir=/data, -ip=127.0.0.1, -ip.bind=127.0.0.1, -s3.ip.bind=0.0.0.0,
              -s3.port.iceberg=0, -master.telemetry=false, -master.volumeSizeLimitMB=1024, -volume.max=0]
    environment: *s3-keys
    ports: ["${BIND_ADDRESS:-127.0.0.1}:8333:8333"]
    volumes: [storage:/data]
    healthcheck:
      test: [CMD, wget, --quiet, --output-document=/dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 3s
      retries: 20

  buckets:
    <<: *python
    depends_on:
      storage: {condition: service_healthy}
    command:
      - python
      - -c
      - |
        import boto3
        s3 = boto3.client("s3")
        for name in {"mlflow", "viscoref"} - {one["Name"] for one in s3.list_buckets()["Buckets"]}:
            s3.create_bucket(Bucket=name)

  mlflow:
    <<: *python
    restart: unless-stopped
    depends_on:
      database: {condition: service_healthy}
      buckets: {condition: service_completed_successfully}
    command:
      - mlflow
      - server
      - --host=0.0.0.0
      - --backend-store-uri=postgresql+psycopg2://mlflow@database/mlflow
      - --artifacts-destination=s3://mlflow
      # MLflow answers 403 at any other address, and to a browser that is on a page of any other origin.
      - --allowed-hosts=localhost:5000,127.0.0.1:5000,mlflow:5000,${BIND_ADDRESS:-127.0.0.1}:5000,${MLFLOW_HOST:-mlflow}:5000
      - --cors-allowed-origins=http://${BIND_ADDRESS:-127.0.0.1}:5000,http://mlflow:5000,http://${MLFLOW_HOST:-mlflow}:5000
    ports: ["${BIND_ADDRESS:-127.0.0.1}:5000:5000"]

volumes:
  database:
  storage:
