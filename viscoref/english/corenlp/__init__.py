"""Stanford CoreNLP, which is under the GPL: fetched on request, and run as a separate program."""
