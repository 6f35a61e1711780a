-- With nothing granted, the next call grants again what format 1 had, in order.
INSERT INTO queues (semaphore, last_token, lapse)
SELECT id, last_token, coalesce((SELECT min(expires) FROM requests WHERE semaphore = id), 'infinity') FROM semaphores;
ALTER TABLE semaphores DROP last_token;

-- Every role has the rights to queues that it has to requests.
DO $$
DECLARE
    privilege record;
BEGIN
    FOR privilege IN SELECT acl.* FROM pg_class, aclexplode(relacl) acl WHERE oid = 'requests'::regclass LOOP
        EXECUTE format('GRANT %s ON queues TO %s', privilege.privilege_type,
            CASE privilege.grantee WHEN 0 THEN 'PUBLIC' ELSE privilege.grantee::regrole::text END);
    END LOOP;
END $$;
