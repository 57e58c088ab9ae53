-- Hexadecimal digits cost far less than md5(). The text keys have about 26 characters.
SELECT CAST(lpad(to_hex(id_key), 16, '0') || lpad(to_hex(filler), 16, '0') AS uuid) AS uuid_key,
       'order#' || CAST(id_key AS text) AS text_key, payload
FROM (SELECT :id_key AS id_key, mix(id, 2) * 4294967296 + mix(id, 3) AS filler, payload
      FROM (:ids) ids OFFSET 0) halves
