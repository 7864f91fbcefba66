"""Running the DAG as a Ray job: the user's side, the job's side, and what passes between them."""
