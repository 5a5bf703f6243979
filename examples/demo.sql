-- What each customer has spent, including those who have ordered nothing.
CREATE VIEW spending AS
SELECT c.name, c.city, count(o.order_id) AS orders, sum(o.quantity * p.price) AS spent
FROM 'customers.csv' c
LEFT JOIN ('orders.csv' o JOIN 'products.csv' p USING (sku)) USING (customer_id)
GROUP BY c.name, c.city;

SELECT * FROM spending ORDER BY spent DESC NULLS LAST;

-- How that ran, with the rows that each step really gave.
EXPLAIN ANALYZE SELECT * FROM spending ORDER BY spent DESC NULLS LAST;
