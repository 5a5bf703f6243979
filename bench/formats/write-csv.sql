COPY (SELECT * FROM 'events.parquet') TO 'out.csv';
