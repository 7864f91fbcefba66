# One run of the DAG on a cluster of its own, for KubeRay 1.5.1 or later. docs/cluster.md says what it needs.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: viscoref
spec:
  # DVC's lock names a process by its id, which a new pod may have given to another.
  entrypoint: sh -c 'cd /volume/workspace && viscoref run'
  # A new cluster goes on from the last shard or checkpoint, as after the head's eviction.
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
  rayClusterSpec:
    rayVersion: 2.61.0
    # KubeRay makes the token, and keeps it in a Secret.
    authOptions: {mode: token}
    headGroupSpec:
      serviceType: ClusterIP
      # No CPUs for Ray, so that no worker lands here. The stages' drivers and Beam run in this pod.
      rayStartParams: {num-cpus: "0"}
      template:
        metadata:
          labels: {app: viscoref}
        spec:
          automountServiceAccountToken: false
          securityContext: &user {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000,
                                  fsGroupChangePolicy: OnRootMismatch}
          containers:
            - name: ray-head
              image: &image viscoref:0.1.0  # built from infra/Dockerfile; put your registry before it
              env:
                - {name: XDG_CACHE_HOME, value: /volume/cache}
                - {name: VISCOREF_CORES, value: "4"}  # as requested below, for Beam and the head's threads
                - {name: VISCOREF_GPUS, value: "4"}
                - {name: VISCOREF_WAIT_SECONDS, value: "1800"}  # for a pre-empted worker's successor
                # - {name: MLFLOW_TRACKING_URI, value: "http://mlflow:5000"}
              resources:
                requests: {cpu: "4", memory: 16Gi}
                limits: {memory: 16Gi}
              securityContext: &confined
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              volumeMounts: &mounts
                - {name: volume, mountPath: /volume}
          volumes: &volumes
            - name: volume
              persistentVolumeClaim: {claimName: viscoref}  # ReadWriteMany
    workerGroupSpecs:
      - groupName: gpu
        replicas: 4
        minReplicas: 4
        maxReplicas: 4
        rayStartParams: {}
        template:
          metadata:
            labels: {app: viscoref}
          spec:
            automountServiceAccountToken: false
            securityContext: *user
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray-worker
                image: *image
                env:
                  - {name: XDG_CACHE_HOME, value: /volume/cache}
                resources:
                  requests: {cpu: "6", memory: 24Gi}
                  limits: {cpu: "6", memory: 24Gi, nvidia.com/gpu: 1}
                securityContext: *confined
                volumeMounts: *mounts
            volumes: *volumes
---
# PyTorch's rendezvous port takes no token, so only the cluster's own pods and KubeRay get in.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: viscoref
spec:
  podSelector:
    matchLabels: {app: viscoref}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: viscoref}
    - ports:
        - port: 8265
      from:
        - podSelector:
            matchLabels: {batch.kubernetes.io/job-name: viscoref}
        - namespaceSelector: {}
          podSelector:
            matchLabels: {app.kubernetes.io/component: kuberay-operator}
