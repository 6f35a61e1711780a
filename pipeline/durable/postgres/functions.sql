-- Each change is sent whole, with its commit, so that a client that freezes holds no lock.
-- store.go fills in the functions' settings.

CREATE FUNCTION wake(q int, from_seq bigint) RETURNS void LANGUAGE sql
RETURN pg_notify('braid_durable_' || q, from_seq::text);

CREATE FUNCTION due_if_later(at timestamptz) RETURNS timestamptz LANGUAGE sql STABLE
RETURN CASE WHEN at > statement_timestamp() THEN at END;

-- An array other than vals is NULL if all its elements would be.
CREATE FUNCTION add(q int, vals bytea[], ids bytea[], keys bytea[], ats timestamptz[]) RETURNS void
LANGUAGE plpgsql $settings AS $$
BEGIN
    PERFORM wake(q, nextval('job_seq'));
    IF ids IS NULL THEN
        INSERT INTO jobs (queue, value, key, due)
        SELECT q, value, key, due_if_later(at) FROM unnest(vals, keys, ats) u(value, key, at);
        RETURN;
    END IF;
    -- An insert waits for any other of the same ID. In the order of the IDs, that cannot deadlock.
    INSERT INTO jobs (seq, queue, value, id, key, due)
    SELECT * FROM (
        SELECT nextval('job_seq') seq, q, value, id, key, due_if_later(at)
        FROM unnest(vals, ids, keys, ats) u(value, id, key, at) OFFSET 0
    ) numbered ORDER BY id, seq ON CONFLICT DO NOTHING;
END $$;

CREATE FUNCTION promote(q int, most int, OUT moved int, OUT next_in float8) LANGUAGE plpgsql $settings AS $$
BEGIN
    WITH promoted AS (
        UPDATE jobs SET due = NULL, seq = chosen.seq FROM (
            SELECT tid, nextval('job_seq') seq FROM (
                SELECT ctid tid FROM jobs WHERE queue = q AND due <= statement_timestamp()
                ORDER BY due, seq LIMIT most FOR UPDATE SKIP LOCKED
            ) earliest
        ) chosen WHERE ctid = tid RETURNING chosen.seq
    ), woken AS (
        SELECT count(*) n, wake(q, min(seq)) FROM promoted HAVING count(*) > 0
    )
    SELECT coalesce((SELECT n FROM woken), 0) INTO moved;
    SELECT extract(epoch FROM due - clock_timestamp()) INTO next_in
    FROM jobs WHERE queue = q AND due IS NOT NULL ORDER BY due LIMIT 1;
END $$;

-- keys skips from one key to the next, whatever lies between.
CREATE FUNCTION keys(q int, after bytea, most int, from_seq bigint) RETURNS bytea[]
LANGUAGE plpgsql STABLE $settings AS $$
BEGIN
    RETURN ARRAY(
        WITH RECURSIVE found(k) AS (
            SELECT after
            UNION ALL
            SELECT (SELECT key FROM jobs WHERE queue = q AND claim IS NULL AND due IS NULL AND key > k AND seq >= from_seq
                ORDER BY key LIMIT 1)
            FROM found WHERE k IS NOT NULL
        )
        SELECT k FROM found WHERE k > after LIMIT most);
END $$;

CREATE FUNCTION last_key(q int) RETURNS bytea LANGUAGE plpgsql STABLE $settings AS $$
BEGIN
    RETURN (SELECT key FROM jobs WHERE queue = q AND claim IS NULL AND due IS NULL AND key IS NOT NULL ORDER BY key DESC LIMIT 1);
END $$;

-- claim does nothing if it is repeated. It returns no job, since the server would keep its locks
-- until a large answer had been read: the client calls claimed after the commit.
CREATE FUNCTION claim(q int, token bigint, claimant bigint, most int, bytes bigint, from_seq bigint,
    keys bytea[], each int, per_key int) RETURNS void LANGUAGE plpgsql $settings AS $$
DECLARE
    tids tid[];
BEGIN
    PERFORM pg_advisory_xact_lock(token);
    IF EXISTS (SELECT FROM jobs WHERE queue = q AND claim = token) THEN
        RETURN;
    END IF;
    IF keys IS NULL THEN
        tids := ARRAY(SELECT tid FROM (
            SELECT tid, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS before FROM (
                SELECT ctid tid, octet_length(value) size FROM jobs
                WHERE queue = q AND claim IS NULL AND due IS NULL AND key IS NULL AND seq >= from_seq
                ORDER BY seq LIMIT most FOR UPDATE SKIP LOCKED
            ) first
        ) summed WHERE before < bytes);
    ELSE
        -- Claims by key take turns, so that each counts what the others have made running.
        PERFORM pg_advisory_xact_lock('jobs'::regclass::int, q);
        tids := ARRAY(SELECT tid FROM (
            SELECT tid, sum(size) OVER (ROWS UNBOUNDED PRECEDING) - size AS before FROM unnest(keys) k, LATERAL (
                SELECT ctid tid, octet_length(value) size FROM jobs
                WHERE queue = q AND claim IS NULL AND due IS NULL AND key = k AND seq >= from_seq ORDER BY seq
                LIMIT greatest(0, least(each, per_key - (SELECT count(*) FROM jobs WHERE queue = q AND worker IS NOT NULL AND key = k)))
            ) first LIMIT most
        ) summed WHERE before < bytes);
    END IF;
    UPDATE jobs SET claim = token, worker = claimant WHERE ctid = ANY (tids);
END $$;

CREATE FUNCTION claimed(q int, token bigint) RETURNS TABLE (seq bigint, failures int, crashes int, id bytea, key bytea, value bytea)
LANGUAGE sql STABLE $settings AS $$
    SELECT seq, failures, crashes, id, key, value FROM jobs WHERE queue = q AND claim = token ORDER BY seq
$$;

-- finish deletes the jobs that are still running under their claims, adds their follow-ups, and
-- returns how many they were. parents says which of the jobs each follow-up belongs to.
CREATE FUNCTION finish(q int, tokens bigint[], seqs bigint[],
    parents int[], vals bytea[], ids bytea[], keys bytea[], ats timestamptz[]) RETURNS int
LANGUAGE plpgsql $settings AS $$
DECLARE
    follow_ups jobs[];
    batch      record;
    gone       record;
    deleted    int := 0;
    freed      bytea[];
    keyed      boolean := false;
BEGIN
    IF vals IS NOT NULL THEN
        PERFORM wake(q, nextval('job_seq'));
        follow_ups := ARRAY(
            SELECT ROW(nextval('job_seq'), NULL, NULL, due_if_later(at), q, 0, 0, false, id, key, value)::jobs
            FROM unnest(parents, vals, ids, keys, ats) u(parent, value, id, key, at)
            WHERE (SELECT true FROM jobs WHERE queue = q AND claim = tokens[parent] AND seq = seqs[parent] FOR UPDATE));
        -- An insert also waits for any delete of the same ID. So all the waiting is done here, in
        -- order, before this transaction has deleted anything that another could wait for.
        INSERT INTO jobs SELECT * FROM unnest(follow_ups) WHERE id IS NOT NULL ORDER BY id, seq ON CONFLICT DO NOTHING;
    END IF;
    FOR batch IN SELECT token, min(seq) low, max(seq) high, array_agg(seq) members FROM unnest(tokens, seqs) u(token, seq) GROUP BY token LOOP
        -- IS TRUE makes the list a hashed filter on one scan of the index, and not a join.
        WITH d AS (
            DELETE FROM jobs WHERE queue = q AND claim = batch.token AND seq BETWEEN batch.low AND batch.high
                AND (seq IN (SELECT unnest(batch.members))) IS TRUE
            RETURNING id, key
        )
        SELECT count(*) n, count(key) > 0 keyed, array_agg(id) FILTER (WHERE id IS NOT NULL AND vals IS NOT NULL) ids INTO gone FROM d;
        deleted := deleted + gone.n;
        keyed := keyed OR gone.keyed;
        freed := freed || gone.ids;
    END LOOP;
    IF vals IS NOT NULL THEN
        INSERT INTO jobs SELECT * FROM unnest(follow_ups) WHERE id IS NULL OR id IN (SELECT unnest(freed)) ORDER BY seq ON CONFLICT DO NOTHING;
    ELSIF keyed THEN
        PERFORM wake(q, 9223372036854775807);
    END IF;
    RETURN deleted;
END $$;

CREATE FUNCTION give_back(q int, tokens bigint[], seqs bigint[], failure_counts int[], crash_counts int[], delays bigint[], causes bytea[])
RETURNS void LANGUAGE plpgsql $settings AS $$
DECLARE
    r        record;
    changed  boolean := false;
    from_seq bigint := 9223372036854775807;
BEGIN
    FOR r IN SELECT * FROM unnest(tokens, seqs, failure_counts, crash_counts, delays, causes) u(token, seq, failures, crashes, delay, cause) LOOP
        IF r.cause IS NOT NULL THEN
            WITH d AS (DELETE FROM jobs WHERE queue = q AND claim = r.token AND seq = r.seq RETURNING id, key, value)
            INSERT INTO dead (queue, id, key, cause, value) SELECT q, id, key, r.cause, value FROM d;
        ELSE
            UPDATE jobs SET claim = NULL, worker = NULL, alone = false, failures = r.failures, crashes = r.crashes,
                due = due_if_later(statement_timestamp() + r.delay * interval '1 microsecond')
            WHERE queue = q AND claim = r.token AND seq = r.seq;
            IF r.delay = 0 THEN
                from_seq := least(from_seq, r.seq);
            END IF;
        END IF;
        changed := changed OR FOUND;
    END LOOP;
    IF changed THEN
        PERFORM wake(q, from_seq);
    END IF;
END $$;

CREATE FUNCTION renew(worker bigint, ttl bigint) RETURNS void LANGUAGE plpgsql SET search_path = braid_durable, pg_temp AS $$
BEGIN
    INSERT INTO workers VALUES (worker, clock_timestamp() + ttl * interval '1 microsecond')
    ON CONFLICT (id) DO UPDATE SET expires = excluded.expires;
    DELETE FROM workers WHERE id IN (SELECT id FROM workers WHERE expires <= clock_timestamp() FOR UPDATE SKIP LOCKED);
END $$;

CREATE FUNCTION mark_alone(q int, token bigint, job bigint, mark boolean) RETURNS void LANGUAGE sql $settings AS $$
    UPDATE jobs SET alone = mark WHERE queue = q AND claim = token AND seq = job
$$;

-- A transaction of DoneTx shares an advisory lock on its worker's number. If that worker is no
-- longer live, it has frozen or been cut off, and would keep its jobs locked. orphans ends the
-- session, if it has the right to, and returns the jobs on a later call.
CREATE FUNCTION orphans(q int) RETURNS TABLE (token bigint, seq bigint, failures int, crashes int, worker bigint, alone boolean)
LANGUAGE plpgsql $settings AS $$
DECLARE
    lapsed bigint;
BEGIN
    FOR lapsed IN
        SELECT j.worker FROM jobs j WHERE queue = q AND claim IS NOT NULL
        EXCEPT SELECT id FROM workers WHERE id > 0 AND expires > clock_timestamp()
    LOOP
        IF pg_try_advisory_xact_lock(lapsed) THEN
            RETURN QUERY SELECT claim, j.seq, j.failures, j.crashes, lapsed, j.alone FROM jobs j
            WHERE queue = q AND claim IS NOT NULL AND j.worker = lapsed;
            CONTINUE;
        END IF;
        BEGIN
            PERFORM pg_terminate_backend(pid) FROM pg_locks
            WHERE locktype = 'advisory' AND objsubid = 1 AND mode = 'ShareLock' AND (classid::bigint << 32 | objid::bigint) = lapsed;
        EXCEPTION WHEN insufficient_privilege THEN
            NULL;
        END;
    END LOOP;
END $$;

CREATE FUNCTION is_empty(q int) RETURNS boolean LANGUAGE plpgsql STABLE $settings AS $$
BEGIN
    RETURN NOT (EXISTS (SELECT FROM jobs WHERE queue = q AND due IS NOT NULL)
        OR EXISTS (SELECT FROM jobs WHERE queue = q AND claim IS NOT NULL)
        OR EXISTS (SELECT FROM jobs WHERE queue = q AND claim IS NULL AND due IS NULL AND key IS NULL)
        OR EXISTS (SELECT FROM jobs WHERE queue = q AND claim IS NULL AND due IS NULL AND key IS NOT NULL));
END $$;

CREATE FUNCTION counts(q int, OUT queued bigint, OUT running bigint, OUT dead bigint) LANGUAGE sql STABLE $settings AS $$
    SELECT (SELECT count(*) FROM jobs WHERE queue = q AND due IS NOT NULL)
        + (SELECT count(*) FROM jobs WHERE queue = q AND claim IS NULL AND due IS NULL AND key IS NULL)
        + (SELECT count(*) FROM jobs WHERE queue = q AND claim IS NULL AND due IS NULL AND key IS NOT NULL),
        (SELECT count(*) FROM jobs WHERE queue = q AND claim IS NOT NULL),
        (SELECT count(*) FROM dead WHERE queue = q)
$$;

-- A generic plan might compare every dead job with each of seqs, where a custom one hashes them.
CREATE FUNCTION remove_dead(q int, seqs bigint[], requeue boolean) RETURNS void LANGUAGE plpgsql
SET search_path = braid_durable, pg_temp SET plan_cache_mode = force_custom_plan SET jit = off AS $$
BEGIN
    IF NOT requeue THEN
        DELETE FROM dead WHERE queue = q AND seq = ANY (seqs);
        RETURN;
    END IF;
    PERFORM wake(q, nextval('job_seq'));
    WITH chosen AS (
        SELECT seq, nextval('job_seq') new_seq, value, id, key
        FROM (SELECT * FROM dead WHERE queue = q AND seq = ANY (seqs) ORDER BY seq FOR UPDATE) oldest_first
    ), added AS ( -- in the order of the IDs, as in add
        INSERT INTO jobs (seq, queue, value, id, key) SELECT new_seq, q, value, id, key FROM chosen
        ORDER BY id, new_seq ON CONFLICT DO NOTHING RETURNING seq
    )
    DELETE FROM dead WHERE queue = q AND seq = ANY (seqs) -- hashed filters, as in finish
        AND (seq IN (SELECT seq FROM chosen WHERE (new_seq IN (SELECT seq FROM added)) IS TRUE)) IS TRUE;
END $$;
