-- A record names no real socket directory. Its shards are databases of the server that it is loaded into.
SELECT format('ALTER SERVER %I OPTIONS (SET host %L)', srvname, :'HOST') FROM pg_foreign_server \gexec
