-- The rule of store.Index. Every indexed page has its words in the postings,
-- and a duplicate is only kept from view, so showing it again needs no text.

-- A change to the counts of documents.
CREATE TYPE document_change AS (host bigint, documents int, visible int, words int);

-- comes_first reports whether no other document precedes d in either of its groups.
CREATE FUNCTION comes_first(d documents) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM documents WHERE content = d.content AND (alias, page) < (d.alias, d.page))
       AND NOT EXISTS (SELECT FROM documents WHERE identity = d.identity AND (alias, page) < (d.alias, d.page));
END $$;

-- review_successors shows or hides the documents that follow d in its groups,
-- after d has come or gone. No others can be affected.
CREATE FUNCTION review_successors(d documents) RETURNS document_change[] LANGUAGE plpgsql AS $$
DECLARE
    next    documents;
    sign    int;
    changes document_change[];
BEGIN
    FOR next IN
        (SELECT * FROM documents WHERE content = d.content AND (alias, page) > (d.alias, d.page) ORDER BY alias, page LIMIT 1)
        UNION
        (SELECT * FROM documents WHERE identity = d.identity AND (alias, page) > (d.alias, d.page) ORDER BY alias, page LIMIT 1)
    LOOP
        CONTINUE WHEN next.visible = comes_first(next);
        UPDATE documents SET visible = NOT visible WHERE id = next.id;
        IF next.visible THEN
            INSERT INTO hidden VALUES (next.id);
        ELSE
            DELETE FROM hidden WHERE document = next.id;
        END IF;
        sign := CASE WHEN next.visible THEN -1 ELSE 1 END;
        changes := changes || (next.host, 0, sign, sign * next.body_words)::document_change;
    END LOOP;
    RETURN changes;
END $$;

-- replace_document makes d the document of a page. A null d leaves it none.
CREATE FUNCTION replace_document(of_page bigint, d documents) RETURNS document_change[] LANGUAGE plpgsql AS $$
DECLARE
    gone    documents;
    changes document_change[];
BEGIN
    DELETE FROM documents WHERE page = of_page RETURNING * INTO gone;
    IF FOUND THEN
        INSERT INTO hidden SELECT gone.id WHERE gone.visible;
        changes := review_successors(gone)
            || (gone.host, -1, -gone.visible::int, -gone.visible::int * gone.body_words)::document_change;
    END IF;
    IF d.id IS NOT NULL THEN
        d.visible := comes_first(d);
        INSERT INTO documents VALUES (d.*);
        IF NOT d.visible THEN
            INSERT INTO hidden VALUES (d.id);
        END IF;
        changes := changes || review_successors(d)
            || (d.host, 1, d.visible::int, d.visible::int * d.body_words)::document_change;
    END IF;
    RETURN changes;
END $$;

CREATE FUNCTION count_documents(changes document_change[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    c record;
BEGIN
    FOR c IN
        SELECT host, sum(documents) AS documents, sum(visible) AS visible, sum(words) AS words
        FROM unnest(changes) GROUP BY ROLLUP (host) HAVING count(*) > 0
    LOOP
        IF c.host IS NULL THEN
            UPDATE crawl SET documents = documents + c.documents, visible = visible + c.visible, words = words + c.words;
        ELSE
            UPDATE hosts SET visible = visible + c.visible WHERE id = c.host;
        END IF;
    END LOOP;
END $$;
