CALL trade();
