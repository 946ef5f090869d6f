apiVersion: v2
type: library
name: redisstream
description: A template that adds dapr-redisstream to the pods of your own chart
version: 0.2.0
appVersion: 0.2.0
