#!/bin/sh
# Migrates, and then makes requests as the API does: logged in as authenticator, in the token's role.
set -eu

for file in migrations/*.sql seed.sql; do
	psql -Xq -v ON_ERROR_STOP=1 -f "$file" "$DATABASE_URL"
done

request() {
	PGUSER=authenticator PGPASSWORD=for-tests psql -XqAt -v ON_ERROR_STOP=1 \
		-c "SET ROLE $1" -c "SET request.jwt.claims = '$2'" -c "$3"
}

ann='{"sub": "00000000-0000-4000-8000-00000000000a"}'
titles="SELECT current_user, string_agg(title, ' ' ORDER BY title) FROM notes"

request authenticated "$ann" "INSERT INTO notes VALUES ('ann-idea')"
request anon '' "$titles"
request authenticated "$ann" "$titles"
request service_role '' "$titles"
request authenticated "$ann" "INSERT INTO notes SELECT 'forged', author FROM notes WHERE published" ||
	echo refused
