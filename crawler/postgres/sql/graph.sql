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

CREATE FUNCTION set_first_depth(target bigint, first bigint, its_trail text) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    UPDATE urls SET depth = first, trail = its_trail WHERE id = target;
    RETURN target;
END $$;

-- What a record adds to the counts, or with a negative sign takes from them.
CREATE TYPE tally AS (outcome text, pages int, charged int, stale int);

CREATE FUNCTION tally_of(u urls, sign int) RETURNS tally LANGUAGE sql IMMUTABLE AS $$
    SELECT u.outcome, sign * (u.listed AND NOT u.excluded)::int, sign * (u.charged AND NOT u.excluded)::int,
        sign * (u.listed AND NOT u.excluded AND u.failure IS NOT NULL)::int
$$;

-- add_tallies changes the counts, and returns by how much that of requests has changed.
CREATE FUNCTION add_tallies(tallies tally[]) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    charges  bigint;
    failures bigint;
BEGIN
    INSERT INTO outcomes SELECT outcome, sum(pages) FROM unnest(tallies) GROUP BY outcome HAVING sum(pages) <> 0
    ON CONFLICT (outcome) DO UPDATE SET pages = outcomes.pages + excluded.pages;
    SELECT coalesce(sum(charged), 0), coalesce(sum(stale), 0) INTO charges, failures FROM unnest(tallies);
    UPDATE crawl SET requested = requested + charges, stale = stale + failures WHERE (charges, failures) <> (0, 0);
    RETURN charges;
END $$;

-- link_depth is store.LinkDepth, for the link with an index from 0.
CREATE FUNCTION link_depth(depth bigint, outcome text, check_only bytea, link int) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT (depth | CASE WHEN link < 8 * length(check_only) THEN get_bit(check_only, link) << 30 ELSE 0 END) + (outcome <> 'redirect')::int
$$;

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
                SELECT link, min(link_depth(u.depth, u.outcome, p.check_only, n::int - 1)) AS depth
                FROM urls u, LATERAL (SELECT links, check_only FROM pages WHERE id = u.id LIMIT 1) p,
                    unnest(p.links) WITH ORDINALITY l (link, n)
                WHERE u.id = ANY (dropped) AND u.follow GROUP BY link
            ) offer, LATERAL (SELECT id, depth FROM urls WHERE url = offer.link LIMIT 1) target
            WHERE target.depth > offer.depth);
    END LOOP;
    RETURN skipped;
END $$;

-- offer offers depths to distinct URLs, and returns those that should be queued.
-- A depth of -1 only makes its URL known. The records of the URLs in dropped make their offers again too.
CREATE FUNCTION offer(links text[], depths bigint[], trails text[], admitted boolean[], dropped bigint[])
RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    fresh   bigint[];
    lowered bigint[];
BEGIN
    WITH news AS MATERIALIZED (
        SELECT o.*, known.id AS known, coalesce(known.depth, -1) < 0 AS first,
            coalesce(known.id, nextval('urls_id_seq')) AS id
        FROM unnest(links, depths, trails, admitted) o (url, depth, trail, admit)
        LEFT JOIN LATERAL (SELECT id, depth FROM urls WHERE url = o.url LIMIT 1) known ON true
        WHERE known.id IS NULL OR o.depth >= 0 AND known.depth NOT BETWEEN 0 AND o.depth
    ), inserted AS (
        INSERT INTO urls (id, url, depth, trail) OVERRIDING SYSTEM VALUE
        SELECT id, url, depth, trail FROM news WHERE known IS NULL
    )
    SELECT array_agg(id) FILTER (WHERE first AND admit),
           array_agg(set_depth(known, depth)) FILTER (WHERE NOT first),
           array_agg(set_first_depth(known, depth, trail)) FILTER (WHERE first AND known IS NOT NULL)
    INTO fresh, lowered FROM news;
    RETURN fresh || spread(dropped || lowered);
END $$;

CREATE FUNCTION add_segment(its_summary bytea, its_blocks bytea[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH segment AS (INSERT INTO segments (summary) VALUES (its_summary) RETURNING id)
    INSERT INTO blocks (segment, number, data)
    SELECT (SELECT id FROM segment), n - 1, block FROM unnest(its_blocks) WITH ORDINALITY b (block, n);
END $$;

-- forget_seed leaves a URL nothing but its ID. It takes the segment that removes
-- the page from the index, or nulls if the URL was not known.
CREATE FUNCTION forget_seed(link text, removal bytea, its_blocks bytea[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    was urls;
BEGIN
    PERFORM lock_graph();
    DELETE FROM urls u WHERE url = link AND (SELECT id FROM queue WHERE id = u.id) IS NULL RETURNING * INTO was;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    INSERT INTO urls (id, url, depth, trail) OVERRIDING SYSTEM VALUE VALUES (was.id, link, -1, '');
    DELETE FROM seeds WHERE url = link;
    DELETE FROM pages WHERE id = was.id;
    PERFORM add_segment(removal, its_blocks) WHERE removal IS NOT NULL AND was.outcome <> '';
    PERFORM add_tallies(ARRAY[tally_of(was, -1)]);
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

CREATE FUNCTION retry(links text[], trails text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    wanted record;
    ids    bigint[];
BEGIN
    PERFORM lock_graph();
    FOR wanted IN SELECT DISTINCT ON (url) * FROM unnest(links, trails) WITH ORDINALITY l (url, trail, n) ORDER BY url, n LOOP
        ids := ids || set_resting_trail(wanted.url, 'skipped', wanted.trail, '{}');
    END LOOP;
    PERFORM enqueue(ids);
END $$;

-- set_resting_trail gives a URL a new trail, if it has an outcome and is neither queued
-- nor about to be. It returns its ID if so.
CREATE FUNCTION set_resting_trail(link text, its_outcome text, new_trail text, due bigint[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    ids bigint[];
BEGIN
    UPDATE urls u SET trail = new_trail
    WHERE url = link AND outcome = its_outcome AND id <> ALL (due) AND (SELECT id FROM queue WHERE id = u.id) IS NULL
    RETURNING ARRAY[id] INTO ids;
    RETURN ids;
END $$;

-- The part of a store.Result that bears on the graph.
CREATE TYPE result AS (
    id bigint, host bigint,
    depth bigint, sitemap boolean, -- the task's
    outcome text, -- null to keep the record
    detail smallint, listed boolean, charged boolean, follow boolean, inspected boolean,
    failure jsonb, -- of a kept record
    target text, trail text -- of a redirect
);

-- finish ends the tasks of some results, whose pages have been written. Their
-- links come merged, with the depths that the tasks' depths would offer.
CREATE FUNCTION finish(me bigint, results jsonb, links text[], depths bigint[], trails text[], admitted boolean[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    r       result;
    was     urls;
    now     urls;
    removed bigint := 0;
    charges bigint;
    drained bigint[] := '{}';
    dropped bigint[] := '{}';
    again   bigint[] := '{}';
    tallies tally[] := '{}';
BEGIN
    PERFORM lock_graph();
    FOR r IN SELECT * FROM jsonb_populate_recordset(NULL::result, results) LOOP
        DELETE FROM queue WHERE id = r.id;
        removed := removed + FOUND::int;
        drained := array_append(drained, r.host);
        SELECT * INTO was FROM urls WHERE id = r.id;
        IF was.sitemap AND NOT r.sitemap THEN -- it has yet to be read as one
            again := array_append(again, r.id);
            r.detail := 0;
        END IF;
        IF r.outcome IS NULL THEN
            IF was.outcome <> '' AND was.failure IS DISTINCT FROM r.failure THEN
                UPDATE urls SET failure = r.failure WHERE id = r.id RETURNING * INTO now;
                tallies := tallies || ARRAY[tally_of(was, -1), tally_of(now, 1)];
            END IF;
            CONTINUE;
        END IF;

        UPDATE urls SET outcome = r.outcome, detail = r.detail, listed = r.listed, charged = r.charged, follow = r.follow,
            inspected = r.inspected, excluded = false, failure = NULL, trail = CASE r.outcome WHEN 'skipped' THEN trail ELSE '' END
        WHERE id = r.id RETURNING * INTO now;
        tallies := tallies || ARRAY[tally_of(was, -1), tally_of(now, 1)];
        IF was.depth < r.depth THEN
            dropped := array_append(dropped, r.id);
        END IF;

        IF r.target IS NOT NULL THEN
            again := again || set_resting_trail(r.target, 'redirect', r.trail, again);
        END IF;
    END LOOP;

    charges := add_tallies(tallies);
    UPDATE receipts SET recorded = recorded + charges WHERE worker = me AND charges <> 0;
    PERFORM enqueue(again || offer(links, depths, trails, admitted, dropped), removed, drained);
END $$;

-- requeue queues those of the URLs that still have less than some detail.
CREATE FUNCTION requeue(ids bigint[], below int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM lock_graph();
    PERFORM enqueue(ARRAY(SELECT id FROM urls WHERE id = ANY (ids) AND detail < below));
END $$;

-- set_excluded hides records, or brings them back.
CREATE FUNCTION set_excluded(ids bigint[], hide boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    was     urls;
    now     urls;
    tallies tally[];
BEGIN
    PERFORM lock_graph();
    FOR was IN SELECT * FROM urls WHERE id = ANY (ids) AND outcome <> '' LOOP
        UPDATE urls SET excluded = hide WHERE id = was.id RETURNING * INTO now;
        UPDATE pages SET listed = was.listed AND NOT hide WHERE id = was.id;
        tallies := tallies || ARRAY[tally_of(was, -1), tally_of(now, 1)];
    END LOOP;
    PERFORM add_tallies(tallies);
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
        ids := ARRAY(SELECT id FROM urls WHERE id > after AND outcome <> '' AND NOT excluded ORDER BY id LIMIT 100000);
        EXIT WHEN cardinality(ids) = 0;
        PERFORM enqueue(ids);
        after := ids[cardinality(ids)];
    END LOOP;
END $$;
