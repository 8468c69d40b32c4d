-- +goose Up

-- A follow-up has no tokens of its own. It is read through the run that it follows, and goes with it.
alter table runs add follows text unique references runs on delete cascade;

-- +goose Down
alter table runs drop follows;
