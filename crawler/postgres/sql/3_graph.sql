-- The rules of store.Batch and store.Result.
--
-- Plans are cached while tables grow from nothing, so no statement leaves the
-- planner a join to choose: rows are reached by key, or from a LATERAL subquery
-- that LIMIT keeps whole.

CREATE FUNCTION lock_graph() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM crawl FOR UPDATE;
END $$;

CREATE FUNCTION host_id(wanted text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    result bigint;
BEGIN
    SELECT id INTO result FROM hosts WHERE name = wanted;
    IF NOT FOUND THEN
        INSERT INTO hosts (name) VALUES (wanted) RETURNING id INTO result;
        INSERT INTO leases (host) VALUES (result);
    END IF;
    RETURN result;
END $$;

-- enqueue queues URLs, and brings up to date the count and the leases, also
-- after the removal of so many URLs from the drained hosts.
CREATE FUNCTION enqueue(ids bigint[], removed bigint DEFAULT 0, drained bigint[] DEFAULT '{}')
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    added   bigint;
    filled  bigint[];
    one     bigint;
    has_any boolean;
BEGIN
    WITH fresh AS (
        INSERT INTO queue SELECT id, host_id(split_part(url, '/', 3)), depth FROM urls WHERE id = ANY (ids)
        ON CONFLICT DO NOTHING RETURNING host
    ) SELECT count(*), array_agg(DISTINCT host) INTO added, filled FROM fresh;
    UPDATE crawl SET queued = queued + added - removed WHERE added <> removed;

    FOR one IN SELECT DISTINCT unnest(filled || drained) ORDER BY 1 LOOP
        PERFORM FROM queue WHERE host = one ORDER BY depth DESC, id DESC LIMIT 1; -- the end with no dead rows
        has_any := FOUND;
        UPDATE leases SET busy = has_any WHERE host = one AND busy <> has_any;
    END LOOP;
END $$;

CREATE FUNCTION set_depth(target bigint, lesser bigint) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    UPDATE urls SET depth = lesser WHERE id = target;
    UPDATE queue SET depth = lesser WHERE id = target;
    RETURN target;
END $$;

-- spread has the records of URLs whose depth has dropped make their offers
-- again, and so on. It returns the skipped URLs among all that dropped.
CREATE FUNCTION spread(dropped bigint[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    skipped bigint[];
BEGIN
    WHILE cardinality(dropped) > 0 LOOP
        skipped := skipped || ARRAY(SELECT id FROM urls WHERE id = ANY (dropped) AND outcome = 'skipped');
        dropped := ARRAY(
            SELECT set_depth(target.id, offer.depth)
            FROM (
                SELECT link, min(u.depth + (u.outcome <> 'redirect')::int) AS depth
                FROM urls u, unnest((SELECT links FROM pages WHERE id = u.id)) link
                WHERE u.id = ANY (dropped) AND u.follow GROUP BY link
            ) offer, LATERAL (SELECT id, depth FROM urls WHERE url = offer.link LIMIT 1) target
            WHERE target.depth > offer.depth);
    END LOOP;
    RETURN skipped;
END $$;

-- offer offers depths to distinct URLs, and returns those that should be queued.
-- The records of the URLs in dropped make their offers again too.
CREATE FUNCTION offer(links text[], depths bigint[], trails text[], admitted boolean[], dropped bigint[])
RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    fresh   bigint[];
    lowered bigint[];
BEGIN
    WITH news AS MATERIALIZED (
        SELECT o.*, known.id AS known,
            CASE WHEN known.id IS NULL THEN nextval('urls_id_seq') END AS id
        FROM unnest(links, depths, trails, admitted) o (url, depth, trail, admit)
        LEFT JOIN LATERAL (SELECT id, depth FROM urls WHERE url = o.url LIMIT 1) known ON true
        WHERE known.id IS NULL OR known.depth > o.depth
    ), inserted AS (
        INSERT INTO urls (id, url, depth, trail) OVERRIDING SYSTEM VALUE
        SELECT id, url, depth, trail FROM news WHERE known IS NULL
    )
    SELECT array_agg(id) FILTER (WHERE known IS NULL AND admit),
           array_agg(set_depth(known, depth)) FILTER (WHERE known IS NOT NULL)
    INTO fresh, lowered FROM news;
    RETURN fresh || spread(dropped || lowered);
END $$;

CREATE FUNCTION forget_seeds(links text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    link    text;
    was     urls;
    lost    text[] := '{}';
    refunds bigint := 0;
BEGIN
    PERFORM lock_graph();
    FOREACH link IN ARRAY links LOOP
        DELETE FROM urls u WHERE url = link AND (SELECT id FROM queue WHERE id = u.id) IS NULL RETURNING * INTO was;
        CONTINUE WHEN NOT FOUND;
        DELETE FROM seeds WHERE url = link;
        DELETE FROM pages WHERE id = was.id;
        refunds := refunds + was.charged::int;
        IF was.listed THEN
            lost := array_append(lost, was.outcome);
        END IF;
    END LOOP;
    UPDATE outcomes SET pages = pages - cardinality(array_positions(lost, outcome));
    UPDATE crawl SET requested = requested - refunds;
END $$;

-- add_roots gives URLs depth 0, and returns their IDs. It takes them all at once,
-- because each update of one row in a transaction costs more than the last.
CREATE FUNCTION add_roots(links text[], trails text[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
BEGIN
    PERFORM lock_graph();
    PERFORM enqueue(offer(array_agg(url ORDER BY n), array_agg(0::bigint), array_agg(trail ORDER BY n), array_agg(false), '{}'))
    FROM (SELECT DISTINCT ON (url) * FROM unnest(links, trails) WITH ORDINALITY l (url, trail, n) ORDER BY url, n) distinct_links;
    RETURN ARRAY(SELECT (SELECT id FROM urls WHERE url = link) FROM unnest(links) link);
END $$;

CREATE FUNCTION add_seeds(links text[], sources text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ids bigint[] := add_roots(links, array_fill(''::text, ARRAY[cardinality(links)]));
BEGIN
    INSERT INTO seeds (url, source) SELECT * FROM unnest(links, sources) ON CONFLICT DO NOTHING;
    PERFORM enqueue(ARRAY(SELECT id FROM urls WHERE id = ANY (ids) AND detail = 0));
END $$;

CREATE FUNCTION add_sitemaps(links text[], trails text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ids bigint[] := add_roots(links, trails);
BEGIN
    PERFORM enqueue(ARRAY(SELECT id FROM urls WHERE id = ANY (ids) AND (outcome = '' OR NOT sitemap)));
    UPDATE urls SET sitemap = true, detail = 0 WHERE id = ANY (ids) AND NOT sitemap;
END $$;

-- The part of a store.Result that bears on the graph.
CREATE TYPE result AS (
    id bigint, host bigint,
    depth bigint, sitemap boolean, -- the task's
    outcome text, -- null to keep the record
    detail smallint, listed boolean, charged boolean, follow boolean,
    target text, trail text, -- of a redirect
    document documents
);

-- finish ends the tasks of some results, whose pages have been written. Their
-- links come merged, with the depths that the tasks' depths would offer.
CREATE FUNCTION finish(me bigint, results jsonb, links text[], depths bigint[], trails text[], admitted boolean[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    r       result;
    was     record;
    target  bigint;
    removed bigint := 0;
    charges bigint := 0;
    drained bigint[] := '{}';
    dropped bigint[] := '{}';
    again   bigint[] := '{}';
    gained  text[] := '{}';
    lost    text[] := '{}';
    changes document_change[] := '{}';
BEGIN
    PERFORM lock_graph();
    FOR r IN SELECT * FROM jsonb_populate_recordset(NULL::result, results) LOOP
        DELETE FROM queue WHERE id = r.id;
        removed := removed + FOUND::int;
        drained := array_append(drained, r.host);
        SELECT depth, outcome, listed, charged, sitemap INTO was FROM urls WHERE id = r.id;
        IF was.sitemap AND NOT r.sitemap THEN -- it has yet to be read as one
            again := array_append(again, r.id);
            r.detail := 0;
        END IF;
        CONTINUE WHEN r.outcome IS NULL;

        UPDATE urls SET outcome = r.outcome, detail = r.detail, listed = r.listed, charged = r.charged, follow = r.follow,
            trail = CASE r.outcome WHEN 'skipped' THEN trail ELSE '' END
        WHERE id = r.id;
        charges := charges + r.charged::int - was.charged::int;
        IF was.depth < r.depth THEN
            dropped := array_append(dropped, r.id);
        END IF;
        IF was.listed THEN
            lost := array_append(lost, was.outcome);
        END IF;
        IF r.listed THEN
            gained := array_append(gained, r.outcome);
        END IF;
        IF was.outcome <> '' OR (r.document).id IS NOT NULL THEN
            changes := changes || replace_document(r.id, r.document);
        END IF;

        IF r.target IS NOT NULL THEN
            UPDATE urls u SET trail = r.trail
            WHERE url = r.target AND outcome = 'redirect' AND id <> ALL (again)
                AND (SELECT id FROM queue WHERE id = u.id) IS NULL
            RETURNING id INTO target;
            IF FOUND THEN
                again := array_append(again, target);
            END IF;
        END IF;
    END LOOP;

    INSERT INTO outcomes
    SELECT outcome, sum(n) FROM (SELECT unnest(gained), 1 UNION ALL SELECT unnest(lost), -1) c (outcome, n) GROUP BY outcome
    ON CONFLICT (outcome) DO UPDATE SET pages = outcomes.pages + excluded.pages;
    UPDATE crawl SET requested = requested + charges WHERE charges <> 0;
    UPDATE receipts SET recorded = recorded + charges WHERE worker = me AND charges <> 0;
    PERFORM count_documents(changes);
    PERFORM enqueue(again || offer(links, depths, trails, admitted, dropped), removed, drained);
END $$;

-- requeue queues those of the URLs that still have less than some detail.
CREATE FUNCTION requeue(ids bigint[], below int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM lock_graph();
    PERFORM enqueue(ARRAY(SELECT id FROM urls WHERE id = ANY (ids) AND detail < below));
END $$;

CREATE FUNCTION refresh() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    ids   bigint[];
    after bigint := 0;
BEGIN
    UPDATE crawl SET refreshing = true WHERE NOT refreshing;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    LOOP
        ids := ARRAY(SELECT id FROM urls WHERE id > after AND outcome <> '' ORDER BY id LIMIT 100000);
        EXIT WHEN cardinality(ids) = 0;
        PERFORM enqueue(ids);
        after := ids[cardinality(ids)];
    END LOOP;
END $$;
