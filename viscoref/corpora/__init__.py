"""The data sets' formats, and the tables that stages exchange."""
