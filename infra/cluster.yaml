# A cluster on AWS with spot GPU workers, for `ray up`. Replace each CHANGE-ME; docs/cluster.md explains them.
cluster_name: viscoref
max_workers: 4

provider:
  type: aws
  region: us-east-1
  use_internal_ips: true
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: CHANGE-ME/viscoref:0.1.0  # built from infra/Dockerfile
  container_name: viscoref
  worker_run_options: [--gpus=all]

head_node_type: head
available_node_types:
  head:
    # No CPUs for Ray, so that no worker lands here. The stages' drivers and Beam run here.
    resources: {CPU: 0}
    node_config: &node
      InstanceType: m6i.xlarge
      ImageId: CHANGE-ME  # with Docker and NVIDIA's container toolkit
      # Named, because the group that Ray would make lets the whole internet reach SSH.
      SecurityGroupIds: [CHANGE-ME]
      SubnetIds: [CHANGE-ME]
      IamInstanceProfile: {Name: CHANGE-ME}
      MetadataOptions: {HttpTokens: required}
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}
  gpu:
    min_workers: 4
    max_workers: 4
    resources: {}
    node_config:
      <<: *node
      InstanceType: g5.2xlarge
      InstanceMarketOptions: {MarketType: spot}

file_mounts:
  ~/.ray/auth_token: ~/.ray/auth_token

# The image has everything; Ray's own commands would install another version of it.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []

# The launcher exports OMP_NUM_THREADS=1. Without it, Ray gives each worker a thread for each of its CPUs.
head_start_ray_commands:
  - ray stop
  - >-
    unset OMP_NUM_THREADS; ulimit -n 65536; RAY_AUTH_MODE=token ray start --head --port=6379 --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - unset OMP_NUM_THREADS; ulimit -n 65536; RAY_AUTH_MODE=token ray start --address=$RAY_HEAD_IP:6379
