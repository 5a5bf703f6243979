// Run by check_drivers.py.
const assert = require('node:assert/strict');
const { Pool } = require('pg');

const CLAIM = {
  name: 'claim',
  text: `WITH next AS (SELECT id FROM jobs WHERE NOT done ORDER BY id LIMIT $1 FOR UPDATE SKIP LOCKED)
         UPDATE jobs SET done = true FROM next WHERE jobs.id = next.id RETURNING jobs.id`,
  values: [7],
};

async function checkValues(pool) {
  await pool.query('CREATE TABLE t (a int, b bigint, c numeric(6,2), d text, e boolean, f timestamptz, g bytea, h float8)');
  const row = { a: -1, b: '9007199254740993', c: '1.50', d: '점심', e: true, f: new Date(1e12), g: Buffer.from([0, 255]), h: null };
  const inserted = await pool.query('INSERT INTO t VALUES ($1, $2, $3, $4, $5, $6, $7, $8) RETURNING *', Object.values(row));
  assert.deepEqual([inserted.command, inserted.rowCount, inserted.rows], ['INSERT', 1, [row]]);
  assert.equal((await pool.query('SELECT 1 FROM t WHERE a = ANY($1::int[])', [[5, -1]])).rowCount, 1);
  await assert.rejects(pool.query('SELECT 1 / $1::integer', [0]), { code: '22012' });
  const inPortions = await pool.query({ text: 'SELECT * FROM generate_series(1, 25)', rows: 10 });
  assert.equal(inPortions.rows.length, 25);
}

async function checkQueue(pool) {
  await pool.query(`CREATE TABLE jobs (id integer PRIMARY KEY, done boolean DEFAULT false);
                    INSERT INTO jobs (id) SELECT * FROM generate_series(1, 500)`);
  const taken = [];
  async function work() {
    for (let rows; (rows = (await pool.query(CLAIM)).rows).length; ) taken.push(...rows.map((row) => row.id));
  }
  await Promise.all([work(), work(), work(), work()]);
  assert.deepEqual(taken.sort((a, b) => a - b), Array.from({ length: 500 }, (_, i) => i + 1));
}

async function main() {
  const pool = new Pool({ statement_timeout: 60000, idle_in_transaction_session_timeout: 60000 });
  await checkValues(pool);
  await checkQueue(pool);
  await pool.end();
  console.log('passed');
}

main();
