-- Run once, by the superuser, when the server's volume is first made. Nothing else logs in as a superuser.
\getenv owner_password OWNER_PASSWORD
\getenv store_password STORE_PASSWORD
\getenv scratch_password SCRATCH_PASSWORD

-- Owns the store's tables; only migrations use it.
CREATE ROLE sqlduel_owner LOGIN PASSWORD :'owner_password';
-- Reads and writes their rows.
CREATE ROLE sqlduel LOGIN PASSWORD :'store_password';
-- Runs model-written SQL on witnesses, so it can reach nothing else.
CREATE ROLE sqlduel_scratch LOGIN PASSWORD :'scratch_password' CONNECTION LIMIT 100;
ALTER ROLE sqlduel_scratch SET temp_file_limit = '256MB';

CREATE DATABASE sqlduel OWNER sqlduel_owner;
CREATE DATABASE scratch;
REVOKE ALL ON DATABASE postgres, template1, sqlduel, scratch FROM PUBLIC;
GRANT CONNECT ON DATABASE sqlduel TO sqlduel;
GRANT CONNECT, CREATE ON DATABASE scratch TO sqlduel_scratch;

\connect sqlduel
ALTER DEFAULT PRIVILEGES FOR ROLE sqlduel_owner GRANT USAGE ON SCHEMAS TO sqlduel;
ALTER DEFAULT PRIVILEGES FOR ROLE sqlduel_owner GRANT USAGE ON SEQUENCES TO sqlduel;
ALTER DEFAULT PRIVILEGES FOR ROLE sqlduel_owner GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO sqlduel;

-- All jobs share the scratch login, so by default one could read another's queries or end its session.
\connect scratch
REVOKE EXECUTE ON FUNCTION
    pg_cancel_backend, pg_terminate_backend, pg_stat_get_activity, pg_stat_get_backend_activity FROM PUBLIC;
