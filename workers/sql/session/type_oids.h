/* The OIDs of the built-in types that we treat specially. Postgres never changes them. */
#ifndef WORKERS_SQL_SESSION_TYPE_OIDS_H
#define WORKERS_SQL_SESSION_TYPE_OIDS_H

enum {
	OID_BOOL = 16,
	OID_BYTEA = 17,
	OID_INT8 = 20,
	OID_INT2 = 21,
	OID_INT4 = 23,
	OID_TEXT = 25,
	OID_JSON = 114,
	OID_FLOAT8 = 701,
	OID_DATE = 1082,
	OID_TIMESTAMP = 1114,
	OID_TIMESTAMPTZ = 1184,
	OID_NUMERIC = 1700,
	OID_UUID = 2950,
	OID_JSONB = 3802,
};

#endif
