"""Follows a table's changes through a logical replication slot, as change data capture does."""
import os

import psycopg2
import psycopg2.extras

URL = os.environ["DATABASE_URL"]

writer = psycopg2.connect(URL)
writer.autocommit = True
sql = writer.cursor().execute
sql("CREATE TABLE outbox (event text PRIMARY KEY); CREATE PUBLICATION changes FOR ALL TABLES")

follower = psycopg2.connect(URL, connection_factory=psycopg2.extras.LogicalReplicationConnection)
stream = follower.cursor()
stream.create_replication_slot("follower", output_plugin="pgoutput")
sql("INSERT INTO outbox VALUES ('ordered'), ('shipped')")
stream.start_replication("follower", options={"proto_version": 1, "publication_names": "changes"})


def on_message(message):
    # An insert of one column has 13 bytes before the value.
    if message.payload.startswith(b"I"):
        print(message.payload[13:].decode())
    elif message.payload.startswith(b"C"):
        raise psycopg2.extras.StopReplication


try:
    stream.consume_stream(on_message)
except psycopg2.extras.StopReplication:
    pass
