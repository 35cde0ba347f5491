"""Schemas for generate_rows. Postgres itself judges the rows, by accepting them."""

TYPES = """smallint, integer, bigint, numeric, numeric(3,3), numeric(4,0), real, double precision,
money, boolean, text, varchar(1), varchar(14), char(3), "char", name, bytea, date, time, timetz,
timestamp(0), timestamptz, interval, uuid, json, jsonb, jsonpath, inet, cidr, macaddr, macaddr8,
point, line, lseg, box, path, polygon, circle, bit(1), bit(70), varbit, varbit(5), tsvector,
tsquery, oid, xid, xid8, cid, tid, pg_lsn, pg_snapshot, txid_snapshot, int2vector, oidvector,
aclitem, refcursor, regclass, regcollation, regconfig, regdictionary, regnamespace, regoper,
regoperator, regproc, regprocedure, regrole, regtype, int4range, int8range, numrange, daterange,
tsrange, tstzrange, citext, hstore, ltree, mood, pair, code, words""".replace("\n", " ").split(", ")
MULTIRANGES = ["int4multirange", "nummultirange", "datemultirange", "tstzmultirange"]
UNIQUE_TYPES = ["smallint", "numeric(4,0)", "numeric(3,3)", "real", "money", "varchar(2)",
                "varchar(14)", "bytea", "date", "time", "timestamp(0)", "interval", "uuid", "jsonb",
                "inet", "cidr", "macaddr", "bit(8)", "citext", "int4range", "text[]", "pair",
                "code"]
OWN_TYPES = r"""
CREATE EXTENSION citext; CREATE EXTENSION hstore; CREATE EXTENSION ltree;
CREATE TYPE mood AS ENUM ('it''s ok', 'a,b', 'sad');
CREATE TYPE pair AS (label text, amount numeric(4,1), mood mood);
CREATE TYPE words AS RANGE (subtype = text);
CREATE DOMAIN short AS varchar(7) NOT NULL;
CREATE DOMAIN code AS short CHECK (VALUE ~ '^[A-Z]{2}-\d{4}$');
"""

CONSTRAINTS = r'''
CREATE EXTENSION btree_gist;
CREATE TYPE size AS ENUM ('s', 'm', 'l');
CREATE SCHEMA "Odd ""schema";
CREATE TABLE "Odd ""schema"."it's %s #n" ("select" int PRIMARY KEY, "a""b#n" text NOT NULL
    CHECK ("a""b#n" IN ('it''s', 'back\slash', '#n')), key int CHECK (key > "select"), list int);
CREATE TABLE nothing ();
CREATE TABLE tenants (id uuid PRIMARY KEY, slug varchar(20) NOT NULL, born_on date NOT NULL);
CREATE UNIQUE INDEX ON tenants (lower(slug));
CREATE TABLE users (id int GENERATED ALWAYS AS IDENTITY (START 1000 INCREMENT 10) PRIMARY KEY,
    tenant_id uuid NOT NULL REFERENCES tenants, boss_id int, UNIQUE (tenant_id, id),
    FOREIGN KEY (tenant_id, boss_id) REFERENCES users (tenant_id, id), CHECK (boss_id <> id));
CREATE TABLE handles (handle text UNIQUE, config text NOT NULL CHECK (config::regconfig > 0));
CREATE TABLE avatars (handle text PRIMARY KEY REFERENCES handles (handle));
CREATE TABLE profiles (user_id int PRIMARY KEY REFERENCES users);
CREATE TABLE projects (tenant_id uuid REFERENCES tenants, number int, PRIMARY KEY (tenant_id,
    number));
CREATE TABLE tasks (tenant_id uuid NOT NULL, project int NOT NULL, user_id int NOT NULL,
    FOREIGN KEY (tenant_id, project) REFERENCES projects,
    FOREIGN KEY (tenant_id, user_id) REFERENCES users (tenant_id, id));
CREATE TABLE full_match (a uuid, b int, FOREIGN KEY (a, b) REFERENCES projects MATCH FULL);
CREATE TABLE follows (a int REFERENCES users, b int REFERENCES users, PRIMARY KEY (a, b),
    CHECK (a < b));
CREATE TABLE stock (user_id int REFERENCES users, size size, PRIMARY KEY (user_id,
    size) DEFERRABLE);
CREATE TABLE cards (user_id int NOT NULL REFERENCES users, main bool NOT NULL);
CREATE UNIQUE INDEX ON cards (user_id) WHERE main;
CREATE TABLE topics (id serial PRIMARY KEY, parent_id int REFERENCES topics);
CREATE TABLE replies (id serial PRIMARY KEY, parent_id int REFERENCES replies,
    a int NOT NULL REFERENCES users, b int NOT NULL REFERENCES users, CHECK (a < b));
CREATE TABLE nodes (id serial PRIMARY KEY, parent_id int NOT NULL REFERENCES nodes);
CREATE TABLE hens (id serial PRIMARY KEY, egg_id uuid NOT NULL);
CREATE TABLE eggs (id uuid PRIMARY KEY, hen_id int NOT NULL UNIQUE REFERENCES hens);
ALTER TABLE hens ADD FOREIGN KEY (egg_id) REFERENCES eggs;
CREATE TABLE stores (id serial PRIMARY KEY, manager_id int NOT NULL UNIQUE, deputy_id int);
CREATE TABLE staff (id serial PRIMARY KEY, store_id int NOT NULL REFERENCES stores);
ALTER TABLE stores ADD FOREIGN KEY (manager_id) REFERENCES staff DEFERRABLE INITIALLY DEFERRED,
                   ADD FOREIGN KEY (deputy_id) REFERENCES staff;
CREATE TABLE bookings (user_id int REFERENCES users, during tstzrange NOT NULL,
    EXCLUDE USING gist (user_id WITH =, during WITH &&));
CREATE TABLE stays (a date NOT NULL, b date NOT NULL, CHECK (b > a),
    EXCLUDE USING gist (daterange(a, b) WITH &&) DEFERRABLE);
CREATE TABLE invoices (net numeric(8,2) NOT NULL CHECK (net BETWEEN 500 AND 600),
    tax numeric(8,2) NOT NULL,
    gross numeric(9,2) NOT NULL CHECK (gross = net + tax),
    refund int NOT NULL CHECK (refund < -5000),
    doubled numeric GENERATED ALWAYS AS (tax * 2) STORED CHECK (doubled < 4),
    due date NOT NULL CHECK (due > current_date),
    lot int NOT NULL CHECK (lot % 250 = 0 AND lot > 0));
CREATE TABLE jobs (state text NOT NULL CHECK (state IN ('queued', 'running', 'done')),
    started_at timestamptz, finished_at timestamptz, user_id int REFERENCES users,
    tenant_id uuid REFERENCES tenants, CHECK (num_nonnulls(user_id, tenant_id) = 1),
    CHECK (state = 'queued' AND started_at IS NULL AND finished_at IS NULL
        OR state = 'running' AND started_at IS NOT NULL AND finished_at IS NULL
        OR state = 'done' AND started_at IS NOT NULL AND finished_at IS NOT NULL
           AND finished_at > started_at));
CREATE TABLE texts (sha text NOT NULL UNIQUE CHECK (sha ~ '^[0-9a-f]{40}$'),
    iso text NOT NULL CHECK (length(iso) = 3 AND iso = upper(iso)),
    path text NOT NULL CHECK (path LIKE 's3://%/_'), long text NOT NULL CHECK (length(long) > 300),
    digest bytea NOT NULL CHECK (octet_length(digest) = 256 / 8),
    tags text[] NOT NULL CHECK (tags <@ ARRAY['x', 'y'] AND cardinality(tags) > 0),
    list jsonb NOT NULL CHECK (jsonb_typeof(list) = 'array' AND jsonb_array_length(list) > 0),
    doc jsonb NOT NULL CHECK (doc ? 'id' AND doc ->> 'kind' = 'memo'),
    one jsonb NOT NULL CHECK (one ? 'a' <> one ? 'b'), digits text NOT NULL);
CREATE INDEX ON texts ((digits::int));
CREATE DOMAIN large AS int NOT NULL CHECK (VALUE > 5000);
CREATE TYPE boxed AS (size large, label text);
CREATE TABLE rarer (box boxed NOT NULL, ip inet NOT NULL CHECK (ip << '192.168.0.0/16'),
    open int4range NOT NULL CHECK (upper_inf(open)),
    token text NOT NULL CHECK (starts_with(token, 'sk_') AND length(token) = 35));
CREATE TABLE events (id bigserial, region text, created_at timestamptz, updated_at timestamptz,
    PRIMARY KEY (id, region, created_at)) PARTITION BY LIST (region);
CREATE TABLE events_eu PARTITION OF events FOR VALUES IN ('eu',
    'uk') PARTITION BY RANGE (created_at);
CREATE TABLE events_eu_1 PARTITION OF events_eu FOR VALUES FROM ('2031-01-01') TO ('2031-02-01');
CREATE TABLE events_eu_2 PARTITION OF events_eu FOR VALUES FROM ('2031-02-01') TO ('2031-03-01');
CREATE TABLE event_notes (id bigint NOT NULL, region text NOT NULL, at timestamptz NOT NULL,
    FOREIGN KEY (id, region, at) REFERENCES events);
CREATE TABLE shards (id int PRIMARY KEY, user_id int NOT NULL) PARTITION BY HASH (id);
CREATE TABLE shards_0 PARTITION OF shards FOR VALUES WITH (MODULUS 3, REMAINDER 0);
ALTER TABLE shards_0 ADD FOREIGN KEY (user_id) REFERENCES users;
CREATE TABLE animals (id serial, kind text NOT NULL);
CREATE TABLE cats (CHECK (kind = 'cat')) INHERITS (animals);
'''

SHOP = """
CREATE TABLE customers (id serial PRIMARY KEY, email text NOT NULL UNIQUE, name text NOT NULL,
    phone text, created_at timestamptz NOT NULL, updated_at timestamptz NOT NULL);
CREATE TABLE orders (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, reference uuid NOT NULL,
    customer_id int NOT NULL REFERENCES customers, price numeric(6,2) NOT NULL,
    created_at timestamptz NOT NULL);
CREATE TABLE receipts (order_id bigint PRIMARY KEY REFERENCES orders, created_at timestamptz);
CREATE TABLE notes (body text);
"""

HOOKS = """
CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'fired'; END $$;
CREATE TRIGGER usual BEFORE INSERT ON customers FOR EACH ROW EXECUTE FUNCTION refuse();
CREATE TRIGGER always AFTER INSERT ON customers EXECUTE FUNCTION refuse();
CREATE TRIGGER off AFTER INSERT ON customers EXECUTE FUNCTION refuse();
CREATE CONSTRAINT TRIGGER late AFTER INSERT ON orders INITIALLY DEFERRED
    FOR EACH ROW EXECUTE FUNCTION refuse();
ALTER TABLE customers ENABLE ALWAYS TRIGGER always, DISABLE TRIGGER off,
    ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE RULE swallow AS ON INSERT TO notes DO INSTEAD NOTHING;
CREATE TABLE logs (n int) PARTITION BY RANGE (n);
CREATE TABLE logs_low PARTITION OF logs FOR VALUES FROM (0) TO (10);
CREATE TABLE logs_rest PARTITION OF logs DEFAULT;
CREATE TRIGGER cloned AFTER INSERT ON logs FOR EACH ROW EXECUTE FUNCTION refuse();
COMMENT ON TRIGGER cloned ON logs IS 'kept';
"""

UNFILLABLE = """
CREATE TABLE never (id int PRIMARY KEY CONSTRAINT impossible CHECK (id <> id));
CREATE TABLE child (id int NOT NULL CONSTRAINT needs_never REFERENCES never);
CREATE TABLE optional (id int REFERENCES never);
CREATE TABLE egg (id int PRIMARY KEY, hen_id int NOT NULL);
CREATE TABLE hen (id int PRIMARY KEY, egg_id int NOT NULL REFERENCES egg);
ALTER TABLE egg ADD FOREIGN KEY (hen_id) REFERENCES hen;
CREATE TABLE flags (flag bool PRIMARY KEY);
CREATE TABLE flagged (flag bool NOT NULL REFERENCES flags);
CREATE TABLE bare (n int) PARTITION BY LIST (n);
CREATE TABLE ying (id serial PRIMARY KEY, yang_id int NOT NULL);
CREATE TABLE yang (id serial PRIMARY KEY, ying_id int NOT NULL REFERENCES ying,
                   n int NOT NULL CONSTRAINT hopeless CHECK (n <> n));
ALTER TABLE ying ADD CONSTRAINT needs_yang FOREIGN KEY (yang_id) REFERENCES yang;
CREATE TABLE sides (side int PRIMARY KEY CHECK (side BETWEEN 1 AND 6));
CREATE TABLE throws (a int REFERENCES sides, b int REFERENCES sides, PRIMARY KEY (a, b));
"""
