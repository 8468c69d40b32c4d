-- +goose Up

-- Documents are bytea: a report's hash is of its exact bytes, and jsonb refuses \u0000.
create table runs (
    id          text primary key,
    seq         bigint not null generated always as identity unique,
    kind        text not null,
    status      text not null check (status in ('queued', 'running', 'complete', 'failed')),
    title       text not null,
    revision    bigint not null default 1,
    created_at  timestamptz not null default now(),
    finished_at timestamptz,

    public      boolean not null,
    owner_hash  bytea,
    view_hash   bytea,
    link_number integer not null default 0,

    curated     boolean not null default false check (public or not curated),
    slug        text,
    reading     text not null default '',
    -- The release that seeded this run; null for a run that someone submitted.
    seeded_by   text,

    -- Who the run counts against while it waits or runs.
    visitor     text,
    -- Runs that share a lane take turns.
    lane        text,
    job_id      bigint,
    attempt     integer not null default 0,
    faults      integer not null default 0,
    progress    bytea,

    failure     text not null default '',
    verdict     text not null default '',
    report_hash text not null default '',
    report_only boolean not null default false,

    unique (kind, slug),
    check ((status = 'complete') = (report_hash <> '')),
    check ((status = 'failed') = (failure <> '')),
    check ((status in ('complete', 'failed')) = (finished_at is not null))
);
create index runs_unfinished on runs (seq) where finished_at is null;
create index runs_curated on runs (kind, seq) where curated;
create index runs_owner on runs (owner_hash, seq);
create index runs_finished on runs (finished_at) where not curated;

create table documents (
    run_id  text not null references runs on delete cascade,
    folder  text not null check (folder in ('input', 'report', 'case', 'evidence')),
    name    text not null,
    content bytea not null,
    primary key (run_id, folder, name)
);

-- A worker renews its lease while it executes. No foreign key: a deleted run keeps
-- its lane until its worker has stopped.
create table leases (
    run_id     text primary key,
    attempt    integer not null,
    lane       text unique,
    expires_at timestamptz not null
);

-- One row for each thing that counted against a visitor's allowance.
create table uses (
    allowance  text not null,
    visitor    text not null,
    expires_at timestamptz not null
);
create index uses_visitor on uses (allowance, visitor, expires_at);

create table api_keys (
    id         text primary key,
    name       text not null,
    hash       bytea not null unique,
    created_at timestamptz not null default now(),
    revoked_at timestamptz
);

-- Every change to a run raises its revision and wakes its watchers. A change of status
-- moves the whole queue, so it names no run.
-- +goose StatementBegin
create function run_changed() returns trigger language plpgsql as $$
begin
    if tg_op = 'DELETE' then
        perform pg_notify('assay_runs', '');
        return old;
    end if;
    new.revision = old.revision + 1;
    perform pg_notify('assay_runs', case when new.status = old.status then new.id else '' end);
    return new;
end $$;
-- +goose StatementEnd
create trigger run_changed before update or delete on runs for each row execute function run_changed();

-- +goose Down
drop table api_keys, uses, leases, documents, runs;
drop function run_changed;
