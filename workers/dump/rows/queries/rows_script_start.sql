-- The start of the script that the sandbox runs.
SET standard_conforming_strings = on;
SET search_path = '';
SET xmloption = content;
SET statement_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
BEGIN;
