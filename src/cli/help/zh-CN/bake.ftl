about = 把补丁事件的文本写入对应的消息，从此不再依赖插件
after-help =
    示例:
      forge bake e2f87a60
