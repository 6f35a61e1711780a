-- Whoever may use the table crawl may use the tables that an upgrade adds, in the same ways.
DO $$
DECLARE
    g record;
BEGIN
    FOR g IN SELECT (aclexplode(relacl)).* FROM pg_class WHERE oid = 'crawl'::regclass LOOP
        EXECUTE format('GRANT %s ON settings, run TO %s', g.privilege_type,
            CASE g.grantee WHEN 0 THEN 'PUBLIC' ELSE g.grantee::regrole::text END);
    END LOOP;
    EXECUTE format('ALTER TABLE settings OWNER TO %s; ALTER TABLE run OWNER TO %1$s',
        (SELECT relowner::regrole FROM pg_class WHERE oid = 'crawl'::regclass));
END $$;
