-- Held for as long as a check uses the copy $1. It is not the sandbox's own lock, which a delete takes.
-- The session is idle meanwhile, so a server that ends such sessions must spare it.
SELECT pg_advisory_lock(hashtextextended($1, 1)),
       CASE WHEN current_setting('idle_session_timeout', true) <> '0'
            THEN set_config('idle_session_timeout', '0', false) END
