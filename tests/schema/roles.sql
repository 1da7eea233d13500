-- The roles that the samples name. A dump of a database does not make them.
CREATE ROLE app;
CREATE ROLE guest;
CREATE ROLE backup LOGIN;
