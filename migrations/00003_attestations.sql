-- +goose Up

-- The hash is part of the key because a release can give a curated run a new report.
create table attestations (
    run_id      text not null references runs on delete cascade,
    report_hash text not null,
    status      text not null check (status in ('pending', 'attested', 'failed')),
    -- The owner asked for it, so it goes ahead for an unlisted run too.
    asked       boolean not null,
    job_id      bigint not null,
    faults      integer not null default 0,
    -- Every transaction that was signed for it. Each is stored before it is broadcast, and none is removed.
    signed      bytea[] not null default '{}',

    failure     text not null default '',
    uid         text not null default '',
    transaction text not null default '',
    attester    text not null default '',
    url         text not null default '',

    primary key (run_id, report_hash),
    check ((status = 'attested') = (uid <> ''))
);
create index attestations_unfinished on attestations (status) where status <> 'attested';

-- +goose Down
drop table attestations;
