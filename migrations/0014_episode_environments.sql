-- An episode may be one reply at the cyclone desk.

alter table episode_records add column environment varchar default 'surf';
