-- A client calls register, enqueue, renew_all and release. Each call is a whole
-- transaction, so no stalled client can hold a lock. Requests come, go and are
-- granted only under the lock on their queue's row. A renewal needs none, since
-- it only makes an expiry later.
--
-- The tables are mostly dead rows, so the planner is held to ordered index scans.
-- No query may need a sort: at the cost that this gives it, the server would compile it.

-- sweep drops the requests that have lapsed, and works out held and lapse anew.
CREATE FUNCTION sweep(INOUT q queues) LANGUAGE plpgsql AS $$
DECLARE
    since timestamptz := q.lapse;
    r     record;
BEGIN
    q.held := 0;
    q.lapse := 'infinity';
    FOR r IN
        SELECT token, units, expires FROM braid_pgsem.requests
        WHERE semaphore = q.semaphore AND expires >= since AND units >= 0 ORDER BY expires
    LOOP
        IF r.expires <= clock_timestamp() THEN
            DELETE FROM braid_pgsem.requests WHERE semaphore = q.semaphore AND token = r.token AND expires = r.expires;
            CONTINUE WHEN FOUND; -- or it has just been renewed
        END IF;
        q.lapse := least(q.lapse, r.expires);
        IF r.token <= q.granted THEN
            q.held := q.held + r.units;
        END IF;
    END LOOP;
END $$;

-- settle grants the waiting requests that fit, and tells their clients.
CREATE FUNCTION settle(INOUT q queues, total bigint) LANGUAGE plpgsql AS $$
DECLARE
    head  record;
    woken boolean := false;
BEGIN
    IF q.lapse <= clock_timestamp() THEN
        q := braid_pgsem.sweep(q);
    END IF;
    WHILE q.granted < q.last_token LOOP
        SELECT token, units INTO head FROM braid_pgsem.requests
        WHERE semaphore = q.semaphore AND token > q.granted ORDER BY token LIMIT 1;
        IF NOT FOUND THEN
            q.granted := q.last_token;
        ELSIF head.units <= total - q.held THEN
            q.granted := head.token;
            q.held := q.held + head.units;
            woken := true;
        ELSE
            q.granted := head.token - 1;
            EXIT;
        END IF;
    END LOOP;
    IF woken THEN
        PERFORM pg_notify(q.semaphore::text, q.granted::text);
    END IF;
END $$;

-- save stores a queue's row, and returns how soon a lapse could let a waiter in,
-- or null if nobody waits.
CREATE FUNCTION save(q queues) RETURNS interval LANGUAGE plpgsql AS $$
BEGIN
    UPDATE braid_pgsem.queues
    SET changes = changes + 1, generation = (changes + 1) / 16,
        last_token = q.last_token, granted = q.granted, held = q.held, lapse = q.lapse
    WHERE semaphore = q.semaphore AND generation = q.generation;
    RETURN CASE WHEN q.granted < q.last_token THEN q.lapse - clock_timestamp() END;
END $$;

-- register finds or creates a semaphore.
CREATE FUNCTION register(wanted text, if_new bigint, OUT sem uuid, OUT total bigint) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET plan_cache_mode = force_generic_plan
AS $$
BEGIN
    SELECT id, units INTO sem, total FROM braid_pgsem.semaphores WHERE name = wanted;
    PERFORM FROM braid_pgsem.queues WHERE semaphore = sem ORDER BY generation DESC LIMIT 1;
    IF NOT FOUND THEN
        INSERT INTO braid_pgsem.semaphores (name, units) VALUES (wanted, if_new)
        ON CONFLICT (name) DO UPDATE SET name = excluded.name -- for the lock
        RETURNING id, units INTO sem, total;
        INSERT INTO braid_pgsem.queues SELECT sem WHERE NOT EXISTS (SELECT FROM braid_pgsem.queues WHERE semaphore = sem);
    END IF;
END $$;

-- enqueue adds a request, or finds and renews it if an earlier call may have added
-- it. issued is null if the request would have to wait and may not, and granted
-- too if the semaphore is not as expected.
CREATE FUNCTION enqueue(sem uuid, total bigint, wanted bigint, ttl interval,
    may_wait boolean DEFAULT true, its_nonce bigint DEFAULT NULL, sent_before boolean DEFAULT false,
    OUT issued bigint, OUT granted bigint, OUT lapse interval)
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    q      braid_pgsem.queues;
    fits   boolean;
    expiry timestamptz;
BEGIN
    SELECT * INTO q FROM braid_pgsem.queues WHERE semaphore = sem ORDER BY generation DESC LIMIT 1 FOR UPDATE;
    PERFORM FROM braid_pgsem.semaphores WHERE id = q.semaphore AND units = total;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    IF q.granted < q.last_token OR q.lapse <= clock_timestamp() THEN
        q := braid_pgsem.settle(q, total);
    END IF;
    fits := q.granted = q.last_token AND wanted <= total - q.held;
    expiry := clock_timestamp() + ttl;
    IF sent_before THEN
        UPDATE braid_pgsem.requests SET expires = greatest(expires, expiry)
        WHERE semaphore = sem AND token = (
            SELECT token FROM braid_pgsem.requests
            WHERE semaphore = sem AND expires >= q.lapse AND units >= 0 AND nonce = its_nonce ORDER BY expires LIMIT 1)
        RETURNING token INTO issued;
    END IF;
    IF issued IS NULL AND (fits OR may_wait) THEN
        issued := q.last_token + 1;
        INSERT INTO braid_pgsem.requests VALUES (sem, issued, wanted, expiry, its_nonce);
        q.last_token := issued;
        q.lapse := least(q.lapse, expiry);
        IF fits THEN
            q.granted := issued;
            q.held := q.held + wanted;
        END IF;
    END IF;
    IF issued IS NULL THEN
        SET LOCAL synchronous_commit = off; -- a refusal has nothing to lose
    ELSIF current_setting('synchronous_commit') = 'off' THEN
        SET LOCAL synchronous_commit = on; -- a holder that the server forgot in a crash would break the limit
    END IF;
    granted := q.granted;
    lapse := braid_pgsem.save(q);
END $$;

-- renew extends those of the tokens that have not lapsed, and returns them. A
-- request that is too large since a resize would block the queue, and is let lapse.
-- It waits for no queue's lock, so one transaction can renew for many semaphores.
CREATE FUNCTION renew(sem uuid, tokens bigint[], ttl interval,
    OUT renewed bigint[], OUT granted bigint, OUT lapse interval)
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    total bigint;
    one   bigint;
    q     braid_pgsem.queues;
BEGIN
    SELECT units INTO total FROM braid_pgsem.semaphores WHERE id = sem;
    IF current_setting('synchronous_commit') = 'off' THEN
        SET LOCAL synchronous_commit = on; -- as in enqueue
    END IF;
    FOREACH one IN ARRAY tokens LOOP
        UPDATE braid_pgsem.requests SET expires = greatest(expires, clock_timestamp() + ttl)
        WHERE semaphore = sem AND token = one AND expires > clock_timestamp() AND units <= total;
        IF FOUND THEN
            renewed := array_append(renewed, one);
        END IF;
    END LOOP;
    SELECT * INTO q FROM braid_pgsem.queues WHERE semaphore = sem ORDER BY generation DESC LIMIT 1;
    IF q.granted < q.last_token THEN
        PERFORM FROM braid_pgsem.queues WHERE semaphore = sem AND generation = q.generation AND changes = q.changes
        FOR UPDATE SKIP LOCKED;
        IF FOUND THEN
            q := braid_pgsem.settle(braid_pgsem.sweep(q), total);
            lapse := braid_pgsem.save(q);
        ELSE
            lapse := greatest(q.lapse - clock_timestamp(), '50 ms');
        END IF;
    END IF;
    granted := q.granted;
END $$;

-- renew_all renews the requests (sems[i], tokens[i]), and has an answer for each
-- semaphore, with lapse in nanoseconds. It commits before it answers: a query would
-- keep its locks while it sent a long result to a client that had stopped reading.
CREATE PROCEDURE renew_all(sems uuid[], tokens bigint[], ttl interval, OUT answers json) LANGUAGE plpgsql AS $$
BEGIN
    SELECT json_object_agg(own.sem, json_build_object(
        'renewed', r.renewed, 'granted', r.granted, 'lapse', (extract(epoch FROM r.lapse) * 1e9)::bigint))
    INTO answers FROM (
        SELECT sem, array_agg(token ORDER BY token) AS its_tokens
        FROM unnest(sems, tokens) u (sem, token) GROUP BY sem ORDER BY sem
    ) own, braid_pgsem.renew(own.sem, own.its_tokens, ttl) r;
    COMMIT;
END $$;

-- release removes requests, granted or not. It does not wait for the disk. If a
-- crash brings them back, they only keep their units idle until they lapse, and
-- those whom it let in are still ahead of everybody else.
CREATE FUNCTION release(sem uuid, tokens bigint[]) RETURNS void
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    q     braid_pgsem.queues;
    one   bigint;
    freed bigint;
    total bigint;
BEGIN
    SELECT * INTO q FROM braid_pgsem.queues WHERE semaphore = sem ORDER BY generation DESC LIMIT 1 FOR UPDATE;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    SET LOCAL synchronous_commit = off;
    FOREACH one IN ARRAY tokens LOOP
        DELETE FROM braid_pgsem.requests WHERE semaphore = sem AND token = one RETURNING units INTO freed;
        IF FOUND AND one <= q.granted THEN
            q.held := q.held - freed;
        END IF;
    END LOOP;
    IF q.granted < q.last_token THEN
        SELECT units INTO total FROM braid_pgsem.semaphores WHERE id = sem;
        q := braid_pgsem.settle(q, total);
    END IF;
    PERFORM braid_pgsem.save(q);
END $$;
