"""A source to mask. Whatever must not reach a sandbox holds one of PLANTED."""

WORD, DIGITS, UUID = "zqxplanted", "7355508142", "5ec2e7aa-0000-4000-8000-7355508142ab"
# As they would lie in a page: text, and the binary forms of a bigint, a uuid, a bytea and an inet.
PLANTED = [WORD.encode(), DIGITS.encode(), int(DIGITS).to_bytes(8, "little"),
           bytes.fromhex(UUID.replace("-", "")), bytes.fromhex("20010db8735550814200735550814200")]

SCHEMA = f"""
CREATE EXTENSION citext; CREATE EXTENSION hstore;
CREATE TYPE gender AS ENUM ('f', 'm', 'x');
CREATE TYPE place AS (street text, floor int, tags text[], since interval);
CREATE DOMAIN address AS citext CHECK (VALUE ~ '^[^@]+@[^@]+\\.com$');
CREATE DOMAIN size AS varchar(1) CHECK (VALUE IN ('s', 'l'));
CREATE TABLE plans (code text PRIMARY KEY, title text);
CREATE TABLE users (
    id serial PRIMARY KEY, email address NOT NULL UNIQUE, name varchar(22) NOT NULL,
    country char(3) CHECK (country ~ '^[A-Z]{{2}}'), plan text REFERENCES plans,
    state varchar(9) CHECK (state IN ('new', 'gone') OR state IS NULL), shirt size,
    initial text CHECK (left(initial, 1) IN ('z')), gender gender, active bool,
    "birthDate" date CHECK ("birthDate" > '1970-06-01'), joined date, created_at timestamptz,
    phone bigint UNIQUE, salary numeric(7, 2) CHECK (salary BETWEEN 30000 AND 31000), lat float8,
    public_id uuid, reset_token uuid, api_key text, bio text, site text CHECK (site ~ '^ftps?://'),
    shout text GENERATED ALWAYS AS (upper(name)) STORED,
    twice int GENERATED ALWAYS AS (id * 2) STORED);
CREATE UNIQUE INDEX ON users (lower(name));
CREATE TABLE logins (email citext REFERENCES users (email), caller bigint REFERENCES users (phone),
                     typed varchar(80)) PARTITION BY HASH (email);
CREATE TABLE logins_0 PARTITION OF logins FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE logins_1 (typed varchar(80), caller bigint, email citext);
ALTER TABLE logins ATTACH PARTITION logins_1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE seats (region text, holder int, status text) PARTITION BY LIST (region);
CREATE TABLE seats_eu PARTITION OF seats FOR VALUES IN ('eu');
CREATE UNIQUE INDEX ON seats_eu (holder) WHERE status <> 'void';
CREATE TABLE polls (religion text, month text) PARTITION BY LIST (religion);
CREATE TABLE polls_all PARTITION OF polls FOR VALUES IN ('a', 'é', 'it''s', NULL)
    PARTITION BY RANGE (month);
CREATE TABLE polls_1 PARTITION OF polls_all FOR VALUES FROM ('2024-01') TO ('2024-02');
CREATE TABLE odd (doc jsonb, raw json, page xml, blob bytea, list text[], grid int[], home place,
                  homes place[], pairs hstore, words tsvector, ip inet, net cidr, mac macaddr,
                  spot point, bits varbit, stay daterange, pay money, path jsonpath, file oid,
                  "a.b" name);
CREATE TABLE notes (code int, body text CHECK (body = reverse(body)));
CREATE TABLE old_notes () INHERITS (notes);
CREATE UNIQUE INDEX first_letters ON notes (left(body, 1));
CREATE FUNCTION palindrome(text) RETURNS text LANGUAGE plpgsql IMMUTABLE
    AS 'BEGIN ASSERT $1 IS NULL OR $1 = reverse($1); RETURN $1; END';
CREATE INDEX raises ON notes (palindrome(body));
CREATE TABLE alembic_version (version_num text);
CREATE MATERIALIZED VIEW names AS SELECT name FROM users;
CREATE STATISTICS pairs ON name, email FROM users;

INSERT INTO plans VALUES ('free', 'Free for all');
INSERT INTO users (email, name, country, plan, state, shirt, initial, gender, active, "birthDate",
                   joined, created_at, phone, salary, lat, public_id, reset_token, api_key, bio,
                   site)
SELECT '{WORD}.' || n || '@mail.com', 'Ann {WORD} ' || n, 'DE', 'free', 'new', 's',
       'z{WORD}' || n, 'f', true,
       date '1970-06-02' + n, '2020-02-03', '2021-01-01Z', {DIGITS} + n - 1, 30000 + n * 0.5,
       89.25, md5(n::text)::uuid, '{UUID}', '{WORD}',
       CASE WHEN n % 2 = 0 THEN repeat(E'{WORD} é\\t\\\\ {DIGITS}\\n', n) END, 'ftp://{WORD}.org'
FROM generate_series(1, 300) n;
INSERT INTO logins SELECT upper(email), phone, email FROM users;
INSERT INTO seats VALUES ('eu', 1, 'void'), ('eu', 1, 'void'), ('eu', 1, '{WORD}');
INSERT INTO polls VALUES ('a', '2024-01');
INSERT INTO odd VALUES (
    '{{"who": {{"mail": "{WORD}.1@mail.com", "tel": {DIGITS}}}, "ok": [true, null, "2020-02-29"]}}',
    '["{WORD} \\"\\u00e9\\ud83d\\ude00", -1.5e3]',
    '<a b="{WORD}&amp;">{WORD}<!-- {WORD} --><![CDATA[{WORD}]]></a>', '{WORD}',
    '[0:2]={{"{WORD} \\"",NULL,"NULL"}}', '{{{{11,12}},{{13,NULL}}}}',
    ROW('{WORD}, "1"', NULL, '{{{WORD}}}', '1 day'), ARRAY[ROW('{WORD}', 2, NULL, NULL)::place],
    'k=>{WORD}, n=>NULL', $$'{WORD}':1A 'it''s':2$$, '2001:db8:7355:5081:4200:7355:5081:4200',
    '10.1.0.0/16', '08:00:2b:01:02:03', '(51.5,-0.12)', '10110011101', '[2020-01-01,2020-12-01)',
    '1234.56', '$.{WORD}', lo_from_bytea(0, '{WORD}'), '{WORD}');
INSERT INTO notes SELECT n, chr(96 + n) || '{WORD}{WORD[::-1]}' || chr(96 + n)
FROM generate_series(1, 26) n;
INSERT INTO old_notes VALUES (1234, NULL);
REFRESH MATERIALIZED VIEW names;
ANALYZE;
GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader;
GRANT SELECT ON ALL SEQUENCES IN SCHEMA public TO reader;
"""

MASK = {"keep": ["plans.*"],
        "columns": {"users.joined": "date", "users.api_key": "NULL", " notes.code ": "number",
                    "odd.stay": "auto", "odd.pay": "auto"}}

KEPT = """plans.code plans.title users.id users.plan users.state users.shirt users.active
users.created_at users.public_id users.twice seats.holder seats.region odd.file""".split()

# A mask, and what its refusal says.
WRONG_RULES = [
    ({"keep": ["users.emial"]}, 'The nearest is "users.email"'),
    ({"keep": ["names.name"]}, "names no column"),
    ({"columns": {"logins_0.typed": "null"}}, "names no column"),
    ({"columns": {"users.name": "null"}}, "it is NOT NULL"),
    ({"columns": {"users.name": "date"}}, "its type is character varying"),
    ({"columns": {"odd.path": "auto"}}, "its type is jsonpath"),
    ({"columns": {"users.shout": "text"}}, "it is generated"),
    ({"columns": {"users.phone": "null"}}, "public.logins.caller refers to it"),
    ({"keep": ["users.shout"]}, "computed from name"),
    ({"keep": ["users.plan"]}, "ties it to public.plans.code"),
    ({"keep": ["plans.*"], "columns": {"users.plan": "text"}}, "ties it to public.users.plan"),
]
WRONG_SETTINGS = [
    ({"masks": {}}, 'the nearest known is "mask"'),
    ({"Mask": {}}, "is unknown"),
    ({"": {}}, "is unknown"),
    ({"mask": None}, "must be an object"),
    ({"mask": True}, "must be an object"),
    ({"mask": {"kept": []}}, "only keep and columns"),
    ({"mask": {"keep": "users.*"}}, "must be a list"),
    ({"mask": {"keep": [1]}}, "must be a list"),
    ({"mask": {"keep": ["users"]}}, "neither table.column"),
    ({"mask": {"keep": ["users.na*"]}}, "neither table.column"),
    ({"mask": {"columns": ["users.name"]}}, "must be an object"),
    ({"mask": {"columns": {"users.name": "fake"}}}, "one of: auto, null"),
    ({"mask": {"columns": {"_users.name": 1}}}, "one of: auto, null"),
]
