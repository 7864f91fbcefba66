"""Private. How work is spread over Beam and Ray."""

import logging

from viscoref.core.telemetry import switch_off_telemetry

# Here, because Ray and MLflow read their switches when they are imported.
switch_off_telemetry()
# Beam warns on import about a BigQuery client that nothing here uses.
logging.getLogger().addFilter(lambda record: not str(record.msg).startswith("apitools not found"))
