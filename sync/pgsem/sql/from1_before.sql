-- Format 1 had no queues: it kept last_token in semaphores, and worked out the
-- grants at each call. What is new gets the owner of what is there.
DO $$
DECLARE
    owner name := (SELECT pg_get_userbyid(relowner) FROM pg_class WHERE oid = 'requests'::regclass);
BEGIN
    IF NOT pg_has_role(owner, 'MEMBER') THEN
        RAISE 'it has format version 1, and a client with the role % must open it once', owner
        USING ERRCODE = 'insufficient_privilege';
    END IF;
    PERFORM set_config('role', owner, true);
END $$;

LOCK semaphores, requests;
-- A call of these that is waiting for the lock then fails at settle or
-- last_token, and so cannot change requests without their queue.
DROP FUNCTION settle, commit_durably, enqueue, renew, release;
ALTER TABLE requests ADD nonce bigint;
