-- A semaphore is a queue of requests in token order. A request is granted when
-- it and all before it fit in the units. Requests only join at the back, so
-- that stays true once it is true, and a grant needs no record.
--
-- Each function locks the semaphore's row first and is a whole transaction:
-- changes to one queue are serial, and no stalled client can hold the lock.

CREATE TABLE semaphores (
    id         uuid PRIMARY KEY DEFAULT gen_random_uuid(), -- also the NOTIFY channel
    name       text NOT NULL UNIQUE,
    units      bigint NOT NULL CHECK (units > 0),
    last_token bigint NOT NULL DEFAULT 0
);

CREATE TABLE requests (
    semaphore uuid NOT NULL,
    token     bigint NOT NULL,
    units     bigint NOT NULL,
    expires   timestamptz NOT NULL,
    PRIMARY KEY (semaphore, token)
);

-- settle drops the lapsed requests at the front of the queue. It finds the last
-- granted token, and the first expiry that could let a waiter in (null if
-- nobody waits). It reads no further than the first waiter.
CREATE FUNCTION settle(sem uuid, free bigint, OUT granted bigint, OUT lapse timestamptz, OUT dropped boolean)
LANGUAGE plpgsql
-- The table is mostly dead rows, which only an index scan learns to skip.
SET enable_seqscan = off SET enable_bitmapscan = off
AS $$
DECLARE
    r record;
BEGIN
    granted := 0;
    dropped := false;
    FOR r IN SELECT token, units, expires FROM braid_pgsem.requests WHERE semaphore = sem ORDER BY token LOOP
        IF r.expires <= clock_timestamp() THEN
            DELETE FROM braid_pgsem.requests WHERE semaphore = sem AND token = r.token;
            dropped := true;
            CONTINUE;
        END IF;
        lapse := least(lapse, r.expires);
        IF r.units > free THEN
            RETURN;
        END IF;
        free := free - r.units;
        granted := r.token;
    END LOOP;
    lapse := NULL;
END $$;

-- commit_durably overrides a server's choice to lose its latest commits in a
-- crash. A holder that the server forgot would break the limit.
CREATE FUNCTION commit_durably() RETURNS text LANGUAGE sql
RETURN CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END;

-- enqueue adds a request. Its token is null if the semaphore is not as expected.
CREATE FUNCTION enqueue(sem uuid, total bigint, wanted bigint, ttl interval,
    OUT issued bigint, OUT granted bigint, OUT lapse interval)
LANGUAGE plpgsql AS $$
DECLARE
    queue record;
BEGIN
    UPDATE braid_pgsem.semaphores SET last_token = last_token + 1
    WHERE id = sem AND units = total RETURNING last_token INTO issued;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    PERFORM braid_pgsem.commit_durably();
    INSERT INTO braid_pgsem.requests VALUES (sem, issued, wanted, clock_timestamp() + ttl);
    queue := braid_pgsem.settle(sem, total);
    IF queue.dropped THEN
        PERFORM pg_notify(sem::text, queue.granted::text);
    END IF;
    granted := queue.granted;
    lapse := queue.lapse - clock_timestamp();
END $$;

-- renew extends those of the tokens that have not lapsed, and returns them. A
-- request that is too large since a resize would block the queue, and is let lapse.
CREATE FUNCTION renew(sem uuid, tokens bigint[], ttl interval,
    OUT renewed bigint[], OUT granted bigint, OUT lapse interval)
LANGUAGE plpgsql AS $$
DECLARE
    total bigint;
    queue record;
BEGIN
    SELECT units INTO total FROM braid_pgsem.semaphores WHERE id = sem FOR UPDATE;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    PERFORM braid_pgsem.commit_durably();
    WITH extended AS (
        UPDATE braid_pgsem.requests SET expires = clock_timestamp() + ttl
        WHERE semaphore = sem AND token = ANY (tokens) AND expires > clock_timestamp() AND units <= total
        RETURNING token
    ) SELECT array_agg(token) INTO renewed FROM extended;
    queue := braid_pgsem.settle(sem, total);
    IF queue.dropped THEN
        PERFORM pg_notify(sem::text, queue.granted::text);
    END IF;
    granted := queue.granted;
    IF queue.lapse IS NOT NULL THEN
        -- A waiter further back may reach the front before the next renewal.
        SELECT min(expires) - clock_timestamp() INTO lapse FROM braid_pgsem.requests
        WHERE semaphore = sem AND expires >= least(queue.lapse, clock_timestamp());
    END IF;
END $$;

-- release removes requests, granted or not. It does not wait for the disk: if
-- a crash brings them back, they only keep their units idle until they lapse.
CREATE FUNCTION release(sem uuid, tokens bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    total bigint;
    one   bigint;
    queue record;
BEGIN
    SELECT units INTO total FROM braid_pgsem.semaphores WHERE id = sem FOR UPDATE;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    SET LOCAL synchronous_commit = off;
    SET LOCAL enable_seqscan = off;
    FOREACH one IN ARRAY tokens LOOP
        DELETE FROM braid_pgsem.requests WHERE semaphore = sem AND token = one;
    END LOOP;
    queue := braid_pgsem.settle(sem, total);
    IF queue.granted > 0 THEN
        PERFORM pg_notify(sem::text, queue.granted::text);
    END IF;
END $$;
