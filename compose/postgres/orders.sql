CALL place_orders(300000, '365 days');
ANALYZE;
