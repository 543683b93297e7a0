-- The worst errors that the senders of each message or collective put into it.
--
-- @columns link BIGINT, peak DOUBLE, norm DOUBLE, choice DOUBLE, mean_error DOUBLE, is_exact BOOLEAN
SELECT
  x.link, max(input_peak) AS peak, max(input_norm) AS norm, max(input_choice) AS choice, max(input_mean_error) AS mean_error,
  bool_and(has_exact_inputs) AS is_exact
FROM _dump_exchanges x
JOIN _dump_differences d ON d.step = x.step AND d.rank = x.rank AND d.position = x.position AND d.entry = x.entry
JOIN _dump_counterparts c ON c.step = x.step AND c.rank = x.rank AND c.position = x.position
WHERE x.sends AND NOT c.moved
GROUP BY x.link
