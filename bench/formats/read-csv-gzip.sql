SELECT count(*) AS n, max(id) AS id, sum(quantity) AS quantity, max(price) AS price,
       min(country) AS country, max(note) AS note
FROM 'events.csv.gz';
