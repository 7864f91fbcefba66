# Retrains every night, in one pod or through a Ray cluster. docs/retraining.md says what the volume must hold.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: viscoref-retrain
spec:
  schedule: "0 3 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  jobTemplate:
    spec:
      # A second try resumes from the last checkpoint, as after an eviction.
      backoffLimit: 1
      activeDeadlineSeconds: 82800
      template:
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 60  # to stop the stages, or the cluster's job
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            runAsGroup: 1000
            fsGroup: 1000
            fsGroupChangePolicy: OnRootMismatch
          containers:
            - name: retrain
              image: viscoref:0.1.0  # built from infra/Dockerfile; put your registry before it
              command: [viscoref, retrain]  # to train on a cluster, add --submit and the variables below
              workingDir: /volume/workspace
              env:
                # On the volume, so that the encoders and the detector are downloaded once.
                - {name: HOME, value: /volume}
                # - {name: MLFLOW_TRACKING_URI, value: "http://mlflow:5000"}
                # - {name: RAY_API_SERVER_ADDRESS, value: "http://viscoref-head-svc:8265"}
                # - {name: VISCOREF_STORAGE, value: "s3://bucket/viscoref"}
                # - {name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: ray-token, key: auth_token}}}
              resources:
                requests: {cpu: "4", memory: 12Gi}
                limits: {memory: 12Gi}
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: volume, mountPath: /volume}
                - {name: shared-memory, mountPath: /dev/shm}
          volumes:
            - name: volume
              persistentVolumeClaim: {claimName: viscoref}
            # Ray's object store; a container's own 64 MB are too few.
            - name: shared-memory
              emptyDir: {medium: Memory, sizeLimit: 1Gi}
