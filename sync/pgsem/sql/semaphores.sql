CREATE TABLE semaphores (
    id    uuid PRIMARY KEY DEFAULT gen_random_uuid(), -- also the NOTIFY channel
    name  text NOT NULL UNIQUE,
    units bigint NOT NULL CHECK (units > 0)
);

CREATE TABLE requests (
    semaphore uuid NOT NULL,
    token     bigint NOT NULL,
    units     bigint NOT NULL,
    expires   timestamptz NOT NULL,
    nonce     bigint, -- by which a request that is sent again is recognised
    PRIMARY KEY (semaphore, token)
);
