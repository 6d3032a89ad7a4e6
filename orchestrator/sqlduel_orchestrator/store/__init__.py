"""The job store. A job's row is the truth; a message only says that the row is worth a look."""
