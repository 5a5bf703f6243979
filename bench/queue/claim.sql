-- One worker's turn, for pgbench. The race writes :batch in as a literal, since with a bound limit
-- PostgreSQL picks a far slower plan.
WITH claimed AS (
  SELECT q_seq FROM ord_send_q WHERE send_st = 'READY' ORDER BY q_seq LIMIT :batch FOR UPDATE SKIP LOCKED
)
UPDATE ord_send_q q SET send_st = 'DONE' FROM claimed WHERE q.q_seq = claimed.q_seq RETURNING q.q_seq, q.ord_no;
