-- The wait for the next batch.
--
-- @into _host_checks
SELECT 'data_loading' AS cause, 4 AS layer, 'DataLoader.*__next__|utils/data/dataloader\.py.*__next__' AS pattern
