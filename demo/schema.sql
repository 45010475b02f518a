CREATE TABLE customers (
    id        int PRIMARY KEY,
    name      text NOT NULL,
    country   text NOT NULL,
    joined_on date NOT NULL
);

CREATE TABLE products (
    id       int PRIMARY KEY,
    name     text NOT NULL,
    category text NOT NULL,
    price    numeric(8, 2) NOT NULL
);

CREATE TABLE orders (
    id          bigserial PRIMARY KEY,
    customer_id int NOT NULL,
    placed_at   timestamptz NOT NULL,
    status      text NOT NULL,
    total       numeric(10, 2) NOT NULL
);

CREATE TABLE order_items (
    order_id   bigint,
    line       int,
    product_id int NOT NULL,
    quantity   int NOT NULL,
    price      numeric(8, 2) NOT NULL,
    PRIMARY KEY (order_id, line)
);

-- A number from 1 to n. Small ones are the most likely, as a few products and countries are the most popular.
CREATE FUNCTION skewed(n int) RETURNS int LANGUAGE sql RETURN 1 + floor(n * random() * random());

INSERT INTO customers
SELECT id,
       (ARRAY['Ada', 'Bo', 'Chen', 'Dara', 'Emil', 'Femi', 'Gita', 'Hugo', 'Ines', 'Jun', 'Kofi'])[1 + id % 11] || ' ' ||
       (ARRAY['Silva', 'Kim', 'Novak', 'Okafor', 'Berg', 'Rao', 'Moreau', 'Haddad', 'Sato'])[1 + id % 9],
       (ARRAY['United States', 'Germany', 'Japan', 'Brazil', 'India', 'France', 'Nigeria', 'Sweden'])[skewed(8)],
       current_date - 365 - skewed(1500)
FROM generate_series(1, 50000) id;

INSERT INTO products
SELECT id,
       (ARRAY['Oak', 'Steel', 'Linen', 'Copper', 'Slate', 'Glass', 'Cedar'])[1 + id % 7] || ' ' ||
       (ARRAY['lamp', 'kettle', 'stool', 'planter', 'tray', 'clock'])[1 + id % 6] || ' no. ' || id,
       (ARRAY['Lighting', 'Kitchen', 'Furniture', 'Garden', 'Tableware', 'Decor'])[1 + id % 6],
       4 + skewed(20000) / 100.0
FROM generate_series(1, 2000) id;

-- Places n orders, spread evenly over the period that ends now.
CREATE PROCEDURE place_orders(n int, period interval) LANGUAGE sql BEGIN ATOMIC
    WITH heads AS (
        SELECT nextval('orders_id_seq') AS id, now() - period * (n - i) / n AS placed_at, skewed(8) AS lines
        FROM generate_series(1, n) i
    ), picks AS MATERIALIZED (
        SELECT id AS order_id, line, skewed(2000) AS product_id, skewed(5) AS quantity
        FROM heads, generate_series(1, lines) line
    ), items AS (
        INSERT INTO order_items
        SELECT order_id, line, product_id, quantity, (SELECT price FROM products WHERE id = product_id) FROM picks
        RETURNING order_id, quantity * price AS amount
    )
    INSERT INTO orders
    SELECT id, skewed(50000), placed_at, CASE WHEN placed_at < now() - interval '1 hour' THEN 'shipped' ELSE 'placed' END, total
    FROM heads JOIN (SELECT order_id AS id, sum(amount) AS total FROM items GROUP BY 1) totals USING (id)
    ORDER BY id;
END;

-- One transaction of the live shop: a new order arrives, and a recent one is shipped or cancelled.
CREATE PROCEDURE trade() LANGUAGE plpgsql AS $$
DECLARE
    recent bigint := (SELECT max(id) FROM orders) - skewed(1000);
BEGIN
    CALL place_orders(1, '0');
    IF random() < 0.9 THEN
        UPDATE orders SET status = 'shipped' WHERE id = recent AND status = 'placed';
    ELSE
        DELETE FROM order_items WHERE order_id = recent;
        DELETE FROM orders WHERE id = recent;
    END IF;
END
$$;
