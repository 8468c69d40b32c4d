-- +goose Up

-- An open run is played by an agent from outside. It is 'running' with no job.
alter table runs
    add agent_hash bytea,
    -- Each move puts expires_at off by idle, but never past closes_at.
    add idle       interval,
    add expires_at timestamptz,
    add closes_at  timestamptz;

create table moves (
    run_id  text not null references runs on delete cascade,
    number  integer not null,
    content bytea not null,
    primary key (run_id, number)
);

-- +goose Down
drop table moves;
alter table runs drop agent_hash, drop idle, drop expires_at, drop closes_at;
