const { Pool } = require('pg');
const Cursor = require('pg-cursor');

const show = (value) => console.log(JSON.stringify(value));

async function main() {
  const pool = new Pool({ statement_timeout: 60000, lock_timeout: 1000, idle_in_transaction_session_timeout: 60000, application_name: 'node' });
  for (const table of ['customers', 'sales.orders', 'spending']) {
    const { fields, rows, command, rowCount } = await pool.query(`SELECT * FROM ${table} ORDER BY 1`);
    show([fields, command, rowCount]);
    rows.forEach(show);
  }
  const named = { name: 'named', text: 'SELECT name FROM customers WHERE id = ANY ($1) AND joined < $2 AND name <> $3 ORDER BY id LIMIT $4' };
  for (const ids of [[1], [2, 3]]) {
    show((await pool.query({ ...named, values: [ids, new Date(2e12), "it's", 5] })).rows);
  }
  show((await pool.query('SELECT $1::bytea AS bytes, $2::jsonb AS doc, $3::bool AS flag', [Buffer.from([0, 1]), { a: 1 }, null])).rows);
  show([await pool.query('SHOW statement_timeout; SELECT 1 AS one')].flat().map((result) => result.rows));
  show((await pool.query(
    'SELECT column_name, data_type, is_nullable, column_default FROM information_schema.columns WHERE table_name = $1 ORDER BY ordinal_position',
    ['customers'])).rows);
  await pool.query('SELECT nothing FROM customers').catch(({ code, position, message }) => show([code, position, message]));

  const client = await pool.connect();
  const cursor = client.query(new Cursor('SELECT n FROM counting WHERE n > $1 ORDER BY n', [1]));
  show([await cursor.read(3), await cursor.read(3)]);
  await cursor.close();
  client.release();
  await pool.end();
}

main();
