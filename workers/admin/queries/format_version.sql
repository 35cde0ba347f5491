SELECT max(version) AS version FROM :meta.pgsandbox_format
