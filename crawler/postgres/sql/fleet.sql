-- Leases on hosts. A worker holds a key-share lock on its own row while it
-- claims or commits, and its leases are taken only by deleting that row, so
-- they cannot move in the middle of either.

-- free_hosts ends a worker's leases, but for those in kept. Some come with pauses.
CREATE FUNCTION free_hosts(holder bigint, kept bigint[], paused bigint[] DEFAULT '{}', pauses interval[] DEFAULT '{}')
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    one bigint;
BEGIN
    FOR one IN SELECT host FROM leases WHERE worker = holder EXCEPT SELECT unnest(kept) ORDER BY 1 LOOP
        UPDATE leases SET worker = NULL,
            not_before = coalesce(clock_timestamp() + pauses[array_position(paused, one)], not_before)
        WHERE host = one AND worker = holder;
    END LOOP;
END $$;

-- keep_alive extends a worker's life, and frees the hosts of those that have
-- expired. One that froze inside a transaction is disconnected first.
CREATE FUNCTION keep_alive(me bigint, ttl interval, wants_hosts boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    other workers;
BEGIN
    INSERT INTO workers VALUES (me, clock_timestamp(), clock_timestamp() + ttl, wants_hosts, current_setting('application_name'))
    ON CONFLICT (id) DO UPDATE SET seen = excluded.seen, expires = excluded.expires, has_room = excluded.has_room;

    FOR other IN SELECT * FROM workers WHERE expires < clock_timestamp() AND id <> me LOOP
        BEGIN
            PERFORM pg_terminate_backend(pid) FROM pg_stat_activity
            WHERE application_name = other.label AND datname = current_database() AND state <> 'idle';
        EXCEPTION WHEN insufficient_privilege THEN
            NULL; -- it uses another role
        END;
        PERFORM FROM workers WHERE id = other.id AND expires < clock_timestamp() FOR UPDATE SKIP LOCKED;
        IF FOUND THEN
            DELETE FROM workers WHERE id = other.id;
            PERFORM free_hosts(other.id, '{}');
        END IF;
    END LOOP;
END $$;

-- lease_hosts leases up to so many free hosts that have work, the longest due first.
CREATE FUNCTION lease_hosts(me bigint, most bigint, excluded bigint[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    taken bigint[];
BEGIN
    taken := ARRAY(
        SELECT host FROM leases WHERE busy AND worker IS NULL AND host <> ALL (excluded)
        ORDER BY not_before, host LIMIT most FOR UPDATE SKIP LOCKED);
    IF cardinality(taken) > 0 THEN
        PERFORM FROM workers WHERE id = me AND expires > clock_timestamp() FOR KEY SHARE SKIP LOCKED;
        IF NOT FOUND THEN
            RETURN '{}';
        END IF;
        UPDATE leases SET worker = me WHERE host = ANY (taken);
    END IF;
    RETURN taken;
END $$;

-- fence begins a commit. It fails with BR001 if the commit was made before, and
-- with BR002, naming them, if some of its hosts are not the worker's.
CREATE FUNCTION fence(me bigint, this_commit bigint, needed bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    lost bigint[];
BEGIN
    INSERT INTO receipts VALUES (me, this_commit)
    ON CONFLICT (worker) DO UPDATE SET serial = this_commit WHERE receipts.serial < this_commit;
    IF NOT FOUND THEN
        RAISE 'already committed' USING ERRCODE = 'BR001';
    END IF;
    PERFORM FROM workers WHERE id = me FOR KEY SHARE;
    lost := ARRAY(SELECT unnest(needed) EXCEPT SELECT host FROM leases WHERE worker = me);
    IF cardinality(lost) > 0 THEN
        RAISE 'the lease on a host has ended' USING ERRCODE = 'BR002', DETAIL = to_json(lost)::text;
    END IF;
END $$;

-- reserve sets aside for a worker up to so many of the pages that are left under
-- a limit, in place of any it had, and at most an even share. Recorded pages
-- and all that living workers are allowed besides never come to more than the limit.
CREATE FUNCTION reserve(me bigint, max_pages bigint, so_far bigint, wanted bigint, OUT remaining bigint, OUT granted bigint)
LANGUAGE plpgsql AS $$
DECLARE
    free  bigint;
    fleet bigint;
BEGIN
    PERFORM pg_advisory_xact_lock('workers'::regclass::bigint);
    -- One snapshot, so that a commit counts either as recorded or as allowed.
    SELECT unrecorded - sum(greatest(requested - recorded, 0)), unrecorded - sum(greatest(allowed - recorded, 0)), count(*)
    INTO remaining, free, fleet
    FROM (SELECT max_pages - requested FROM crawl) c (unrecorded),
        (SELECT id, requested, allowed FROM workers WHERE id <> me UNION ALL SELECT me, so_far, so_far) w,
        coalesce((SELECT recorded FROM receipts WHERE worker = w.id), 0) recorded
    GROUP BY unrecorded;
    remaining := greatest(remaining, 0);
    granted := greatest(least(wanted, free, (remaining - 1) / fleet + 1), 0);

    PERFORM FROM workers WHERE id = me FOR KEY SHARE;
    IF NOT FOUND THEN
        granted := 0;
    END IF;
    UPDATE workers SET requested = so_far, allowed = so_far + granted
    WHERE id = me AND (requested, allowed) <> (so_far, so_far + granted);
END $$;

-- start_run begins a run, unless another worker is alive, and says whether it did.
CREATE FUNCTION start_run(me bigint) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM run FOR UPDATE;
    UPDATE run SET started = clock_timestamp(), ended = NULL, state = 'interrupted', cause = ''
    WHERE NOT EXISTS (SELECT FROM workers WHERE id <> me AND expires > clock_timestamp());
    RETURN FOUND;
END $$;

CREATE FUNCTION leave(me bigint, how text, why text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE run SET ended = clock_timestamp(), state = how, cause = why;
    DELETE FROM receipts WHERE worker = me;
    DELETE FROM workers WHERE id = me;
    PERFORM free_hosts(me, '{}');
END $$;
