"""A Ray head and a second node, which is killed or replaced on each line of input."""

import sys

from ray.cluster_utils import Cluster

if __name__ == "__main__":
    dashboard = {"include_dashboard": True, "dashboard_host": "127.0.0.1", "dashboard_port": int(sys.argv[1])}
    cluster = Cluster(initialize_head=True, head_node_args=dashboard | {"dashboard_agent_listen_port": 0})
    cluster.add_node()
    print("done", flush=True)
    for order in sys.stdin:
        if order.strip() == "kill":
            for node in list(cluster.worker_nodes):
                cluster.remove_node(node, allow_graceful=False)
        elif not cluster.worker_nodes:
            cluster.add_node()
        print("done", flush=True)
