-- Runs the renames that claim_spare.sql has left, if it found a spare.
DO $$ BEGIN EXECUTE coalesce(current_setting('pgsandbox.claim', true), ''); END $$
